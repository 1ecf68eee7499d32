"""One-permutation MinHash sketches of note text.

A shingle is three consecutive words. Each shingle hashes to one of `BIN_COUNT` bins, and a sketch keeps each bin's
minimum, so two sketches agree in a bin about as often as their texts share a shingle. Sketches are stored: a change
to the tokens, hashes or layout needs a migration that deletes and recomputes them.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from chartreview.lib.batching import batch_by_weight
from chartreview.notes.ascii_folding import ASCII_FOLDING

BIN_BITS = 7
BIN_COUNT = 2**BIN_BITS
EMPTY_BIN = 0
SKETCH_DTYPE = np.dtype([("digest", "S16"), ("shingle_count", "<u4"), ("bins", "<u2", BIN_COUNT)])

type Sketches = NDArray[np.void]
type Indexes = NDArray[np.intp]
type Hashes = NDArray[np.uint64]

# The intermediate arrays of a chunk of this size stay in the CPU cache.
_CHUNK_TEXTS = 500
_CHUNK_CHARACTERS = 100_000
_SPACE = ord(" ")
_FIRST_THREE_BYTE_LEAD = 0xE0
_WINDOW_BYTES = 8
_WINDOW_MASKS = np.array([2 ** (8 * length) - 1 for length in range(_WINDOW_BYTES + 1)], np.uint64)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_NO_HASH = np.iinfo(np.uint64).max


def compute_sketches(texts: Sequence[str], digests: Sequence[str]) -> Sketches:
    """Return one record of `SKETCH_DTYPE` for each text. `digests` holds each text's `Note.digest`."""
    sketches = np.zeros(len(texts), SKETCH_DTYPE)
    sketches["digest"] = [bytes.fromhex(digest) for digest in digests]
    start = 0
    texts_with_lengths = ((text, len(text)) for text in texts)
    for chunk in batch_by_weight(texts_with_lengths, max_size=_CHUNK_TEXTS, max_weight=_CHUNK_CHARACTERS):
        _fill_sketches(sketches[start : start + len(chunk)], chunk)
        start += len(chunk)
    return sketches


def _fill_sketches(sketches: Sketches, texts: Sequence[str]) -> None:
    """Set the bins and shingle counts of `sketches`. All `texts` share one buffer, so each step is one NumPy call."""
    encoded_texts = [text.replace("\N{NO-BREAK SPACE}", " ").encode() for text in texts]
    # A bytearray translates about twice as fast as bytes.
    buffer = bytearray(b" ").join([b"", *encoded_texts, b" " * _WINDOW_BYTES]).translate(ASCII_FOLDING)
    word_starts, word_ends = _find_words(buffer)
    text_ends = np.cumsum([len(text) + 1 for text in encoded_texts])
    word_counts = np.diff(word_starts.searchsorted(text_ends), prepend=0)
    sketches["bins"] = _compute_bins(_hash_words(buffer, word_starts, word_ends), word_counts)
    sketches["shingle_count"] = (word_counts - 2).clip(min=0)


def _find_words(buffer: bytearray) -> tuple[Indexes, Indexes]:
    """Return the start and end offsets of the words in `buffer`, which is folded UTF-8 between spaces.

    Each character of three or more bytes starts a word, which splits the scripts that are written without spaces.
    Words that start with a digit are omitted, because dates, counters and vital signs change between copies.
    """
    codes = np.frombuffer(buffer, np.uint8)
    is_space = codes == _SPACE
    is_boundary = (is_space[1:] != is_space[:-1]) | (codes[1:] >= _FIRST_THREE_BYTE_LEAD)
    boundaries = np.flatnonzero(is_boundary)
    boundaries += 1
    word_indexes = np.flatnonzero(codes.take(boundaries) > ord("9"))  # folding leaves only spaces and digits below
    return boundaries.take(word_indexes), boundaries[1:].take(word_indexes)


def _hash_words(buffer: bytearray, starts: Indexes, ends: Indexes) -> Hashes:
    """Hash the first and last eight bytes of each word, which takes no Python step per word."""
    windows = np.ndarray((len(buffer) - _WINDOW_BYTES + 1,), "<u8", buffer, strides=(1,))  # one at every byte offset
    lengths = ends - starts
    hashes = windows[starts]
    hashes &= _WINDOW_MASKS.take(lengths, mode="clip")
    long_words = np.flatnonzero(lengths > _WINDOW_BYTES)
    hashes[long_words] += _mix_bits(windows[ends[long_words] - _WINDOW_BYTES])
    return _mix_bits(hashes)


def _compute_bins(word_hashes: Hashes, word_counts: Indexes) -> NDArray[np.uint16]:
    """Return one row of bins per text. The texts own consecutive runs of `word_hashes`, of lengths `word_counts`."""
    text_count = len(word_counts)
    row_offsets = np.repeat(np.arange(text_count) * BIN_COUNT, word_counts)
    shingles = _mix_bits((word_hashes[:-2] * _MULTIPLIER + word_hashes[1:-1]) * _MULTIPLIER + word_hashes[2:])
    spans_two_texts = row_offsets[:-2] != row_offsets[2:]
    shingles[spans_two_texts] = _NO_HASH

    bin_indexes = (shingles >> np.uint64(64 - BIN_BITS)).view(np.int64)
    bin_indexes += row_offsets[:-2]
    minimums = np.full(text_count * BIN_COUNT, _NO_HASH, np.uint64)
    np.minimum.at(minimums, bin_indexes, shingles)

    # The low 16 bits of a minimum are uniformly distributed, whereas its high bits are mostly zero.
    bins = minimums.astype(np.uint16).clip(min=EMPTY_BIN + 1)
    bins[minimums == _NO_HASH] = EMPTY_BIN
    return bins.reshape(text_count, BIN_COUNT)


def _mix_bits(values: Hashes) -> Hashes:
    """Mix the bits of each of `values` in place, and return the array."""
    values *= _MULTIPLIER
    values ^= values >> np.uint64(32)
    return values
