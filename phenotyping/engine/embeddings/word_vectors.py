"""A study's word embeddings and their stored format."""

from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from phenotyping.engine.arrays import Float16Array, Float32Array
from phenotyping.engine.embeddings.relatedness import WordRelatedness
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, SymbolTable
from phenotyping.engine.serialization import storage

EMBEDDING_DIMENSIONS = 100

# Stored names. All three enter the checksum, which trained models record as the vectors' fingerprint.
_FORMAT_NAME = "word vectors"
_WORDS_KEY = "words"
_VECTORS_KEY = "vectors"
_TOPICS_KEY = "topics"  # Optional. Only training uses it, so it is not part of the fingerprint.


class WordVectors:
    """`words`, in order of descending frequency, with one row of `vectors` each.

    `matrix` is indexed by the ids of `symbol_table`. Its rows for padding and unknown words are zero.
    `topics` has the topic vectors of the first words, and is empty for a small corpus or an earlier release.
    """

    def __init__(self, words: Sequence[str], vectors: Float32Array, topics: Float16Array | None = None) -> None:
        self.words = list(words)
        self.matrix = np.pad(vectors, ((FIRST_SYMBOL_ID, 0), (0, 0)))
        self.topics = np.empty((0, 0), np.float16) if topics is None else topics
        self.symbol_table = SymbolTable(self.words, correct_spelling=True)

    @cached_property
    def fingerprint(self) -> bytes:
        """A checksum by which a classifier identifies the vectors that it was trained on."""
        return storage.compute_checksum(self._to_arrays(), format_name=_FORMAT_NAME).tobytes()

    @cached_property
    def relatedness(self) -> WordRelatedness:
        return WordRelatedness(self.symbol_table, self.matrix)

    def to_bytes(self) -> bytes:
        optional_arrays = {_TOPICS_KEY: self.topics} if self.topics.size else {}
        return storage.dump_arrays({**self._to_arrays(), **optional_arrays}, format_name=_FORMAT_NAME)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = storage.load_arrays(data, format_name=_FORMAT_NAME)
        return cls(arrays[_WORDS_KEY].tobytes().decode().splitlines(), arrays[_VECTORS_KEY], arrays.get(_TOPICS_KEY))

    def _to_arrays(self) -> storage.NamedArrays:
        encoded_words = np.frombuffer("\n".join(self.words).encode(), np.uint8)
        return {_WORDS_KEY: encoded_words, _VECTORS_KEY: self.matrix[FIRST_SYMBOL_ID:]}
