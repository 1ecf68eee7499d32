"""The stored format of a note's mentions, which takes a few bytes per mention.

A header holds the extractor's version, in one byte, and the vocabulary's fingerprint. A zlib-compressed table follows,
with one row of (distance from the previous start, length, concept index, flags) per mention.
"""

import zlib

import numpy as np

from phenotyping.engine.concepts.extractor import EXTRACTOR_VERSION
from phenotyping.engine.concepts.mentions import MentionArrays
from phenotyping.engine.concepts.vocabulary import Vocabulary
from phenotyping.engine.errors import EngineError

_CELL_DTYPE = np.dtype("<i4")
_ROW_BYTES = 4 * _CELL_DTYPE.itemsize


def pack_mentions(mentions: MentionArrays, vocabulary: Vocabulary) -> bytes:
    starts, ends, concept_indices, flags = mentions
    table = np.stack([starts, ends - starts, concept_indices, flags], 1, dtype=_CELL_DTYPE)
    table[1:, 0] -= starts[:-1]
    header = bytes([EXTRACTOR_VERSION]) + bytes.fromhex(vocabulary.fingerprint)
    # Transposing the bytes groups the high-order ones into runs of zeros, which compress well.
    return header + zlib.compress(table.view(np.uint8).T.tobytes())


def unpack_mentions(data: bytes, vocabulary: Vocabulary) -> MentionArrays:
    header = bytes(data[:1]) + bytes.fromhex(vocabulary.fingerprint)
    if data[: len(header)] != header or not 1 <= get_extractor_version(data) <= EXTRACTOR_VERSION:
        raise EngineError("These concepts were found with another vocabulary. Extract them again.")
    try:
        transposed = np.frombuffer(zlib.decompress(data[len(header) :]), np.uint8)
        table = transposed.reshape(_ROW_BYTES, -1).T.copy().view(_CELL_DTYPE)
    except zlib.error, ValueError:
        raise EngineError("The stored concepts are damaged. Extract them again.") from None
    start_deltas, lengths, concept_indices, flags = table.T
    starts = start_deltas.cumsum(dtype=np.int32)
    return MentionArrays(starts, starts + lengths, concept_indices, flags)


def get_extractor_version(data: bytes) -> int:
    """Return the `EXTRACTOR_VERSION` of the release that packed `data`."""
    return data[0]
