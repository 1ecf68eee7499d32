"""Orthographic similarity of words, as the cosine between their IDF-weighted character n-grams."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.arrays import FloatArray, IndexArray
from phenotyping.engine.preprocessing.tokenizer import to_code_points

MIN_NGRAM_LENGTH = 3
MAX_NGRAM_LENGTH = 5
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class CharacterNgramIndex:
    """A sparse matrix with one row of unit length per word and one column per n-gram.

    `weights`, `word_indices` and `column_bounds` are the three arrays of the compressed sparse column format.
    """

    def __init__(self, words: Sequence[str]) -> None:
        self._word_count = len(words)
        word_indices, hashes = _hash_ngrams(words)
        order = hashes.argsort()
        hashes = hashes[order]
        column_starts = np.flatnonzero(np.diff(hashes, prepend=~hashes[:1]))
        self._column_hashes = hashes[column_starts]
        self.column_bounds = np.append(column_starts, len(hashes))
        self.word_indices = word_indices[order]

        frequencies = np.diff(self.column_bounds)
        weights = self._compute_idf(frequencies).repeat(frequencies)
        row_norms = np.sqrt(np.bincount(self.word_indices, weights**2))
        self.weights = (weights / row_norms[self.word_indices]).astype(np.float32)

    def compute_similarities(self, word: str) -> FloatArray:
        """Return the cosine similarity of each indexed word to `word`, which need not be indexed."""
        _, hashes = _hash_ngrams([word])
        starts = self.column_bounds[self._column_hashes.searchsorted(hashes, "left")]
        ends = self.column_bounds[self._column_hashes.searchsorted(hashes, "right")]
        idf = self._compute_idf(np.maximum(ends - starts, 1))
        similarities = np.zeros(self._word_count)
        for start, end, weight in zip(starts, ends, idf / np.linalg.norm(idf), strict=True):
            similarities[self.word_indices[start:end]] += weight * self.weights[start:end]
        return similarities

    def _compute_idf(self, frequencies: IndexArray) -> FloatArray:
        return np.asarray(np.log1p(self._word_count / frequencies))


def _hash_ngrams(words: Sequence[str]) -> tuple[IndexArray, NDArray[np.uint64]]:
    """Return the word index and the polynomial hash of every n-gram of "<word>", for each of `words`."""
    code_points = to_code_points("".join(f"<{word}>" for word in words)).astype(np.uint64)
    word_at_offset = np.arange(len(words)).repeat([len(word) + 2 for word in words])
    rolling_hashes = code_points
    word_indices = []
    hashes = []
    for length in range(2, MAX_NGRAM_LENGTH + 1):
        rolling_hashes = rolling_hashes[:-1] * _HASH_MULTIPLIER + code_points[length - 1 :]
        if length >= MIN_NGRAM_LENGTH:
            is_within_word = word_at_offset[: len(rolling_hashes)] == word_at_offset[length - 1 :]
            offsets = np.flatnonzero(is_within_word)
            word_indices.append(word_at_offset[offsets])
            hashes.append(rolling_hashes[offsets])
    return np.concatenate(word_indices), np.concatenate(hashes)
