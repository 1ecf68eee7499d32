"""Finding near-duplicate notes from their sketches, in time and memory that are linear in the number of notes.

Shingles that many notes share are boilerplate, and all others are distinctive. Only distinctive shingles make two
notes near-duplicates, so reports that are filled in from one template do not match each other.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from chartreview.notes.duplicates.sketches import BIN_COUNT, EMPTY_BIN, Indexes, Sketches

MAX_COPIES = 20
"""A text that is in more notes than this is a template. This also bounds the candidate pairs of each note."""
MIN_BOILERPLATE_FRACTION = 0.01
"""A shingle is boilerplate only if this fraction of the notes has it. In a large study, most would otherwise be."""
MIN_DISTINCTIVE_JACCARD = 0.7
MIN_OVERALL_JACCARD = 0.5
MIN_SHARED_SHINGLES = 10
"""The distinctive shingles that duplicates must share, or half of a shorter note's. One changed word makes three."""
MIN_SHARED_BINS = 3

_BAND_COUNT = 16
_BINS_PER_BAND = 4  # Four 16-bit values make one 64-bit bucket key.
_CHUNK_ROWS = 10_000


class SketchMatches(NamedTuple):
    pairs: Indexes
    """The indexes of each pair of near-duplicates, in an array of shape (pair count, 2)."""
    template_count: int
    """The notes that were compared with no other, because their text is boilerplate or has too many copies."""


class SketchMatcher:
    """Compares the sketches of all notes of one study."""

    def __init__(self, sketches: Sketches) -> None:
        self._bins = sketches["bins"]
        self._is_distinctive = _find_distinctive_bins(self._bins)
        filled_counts = np.count_nonzero(self._bins, axis=1)
        self._shingles_per_bin = sketches["shingle_count"] / filled_counts.clip(min=1)
        required_shingles = np.minimum(MIN_SHARED_SHINGLES, sketches["shingle_count"] / 2)
        self._required_bins = np.maximum(MIN_SHARED_BINS, required_shingles / self._shingles_per_bin.clip(min=1))
        self._distinctive_counts = self._is_distinctive.sum(axis=1)

    def estimate_distinctive_shingles(self) -> NDArray[np.float64]:
        """Return the approximate number of distinctive shingles in each note."""
        return np.asarray(self._distinctive_counts * self._shingles_per_bin)

    def find_matches(self, on_progress: Callable[[], None] = lambda: None) -> SketchMatches:
        """Find candidate pairs by locality-sensitive hashing, and keep those that reach the similarity thresholds."""
        eligible = np.flatnonzero(self._distinctive_counts >= self._required_bins)
        band_keys = np.concatenate([self._compute_band_keys(chunk) for chunk in _split_rows(eligible)])
        pair_codes = np.empty(0, np.intp)  # each is `first * note count + second`
        is_template = np.count_nonzero(self._bins, axis=1) >= self._required_bins
        for keys in band_keys.T:
            on_progress()
            _, buckets, sizes = np.unique(keys, return_inverse=True, return_counts=True)
            is_template[eligible[sizes[buckets] <= MAX_COPIES]] = False
            first, second = eligible[_find_bucket_pairs(buckets, sizes)]
            pair_codes = sort_distinct(np.concatenate([pair_codes, first * len(self._bins) + second]))
        candidates = np.column_stack(np.divmod(pair_codes, len(self._bins)))
        pairs = np.concatenate([chunk[self._verify_pairs(*chunk.T)] for chunk in _split_rows(candidates)])
        return SketchMatches(pairs, int(is_template.sum()))

    def _compute_band_keys(self, rows: Indexes) -> NDArray[np.uint64]:
        """Return the locality-sensitive hashes of the distinctive bins, one column for each band."""
        columns = np.where(self._is_distinctive[rows], self._bins[rows], EMPTY_BIN).T.copy()
        # Densification: an empty bin takes the value of the nearest filled bin before it, cyclically.
        for index in [*range(BIN_COUNT)] * 2:
            columns[index] += columns[index - 1] * (columns[index] == EMPTY_BIN)
        # A band takes bins that are far apart, since neighbouring bins of a short note now hold the same value.
        sampled = columns[:: BIN_COUNT // (_BAND_COUNT * _BINS_PER_BAND)]
        bands = sampled.reshape(_BINS_PER_BAND, _BAND_COUNT, len(rows)).T.copy()
        return np.asarray(bands.view(np.uint64)[:, :, 0])

    def _verify_pairs(self, first: Indexes, second: Indexes) -> NDArray[np.bool_]:
        """Return whether the notes at each pair of indexes in `first` and `second` are near-duplicates."""
        first_bins = self._bins[first]
        second_bins = self._bins[second]
        is_shared = (first_bins == second_bins) & (first_bins != EMPTY_BIN)
        filled_counts = np.count_nonzero(first_bins | second_bins, axis=1)
        shared_counts = (is_shared & self._is_distinctive[first]).sum(axis=1)
        distinctive_counts = (self._is_distinctive[first] | self._is_distinctive[second]).sum(axis=1)
        return np.asarray(
            (is_shared.sum(axis=1) >= MIN_OVERALL_JACCARD * filled_counts)
            & (shared_counts >= MIN_DISTINCTIVE_JACCARD * distinctive_counts)
            & (shared_counts >= np.maximum(self._required_bins[first], self._required_bins[second]))
        )


def sort_distinct(values: Indexes) -> Indexes:
    """Return the distinct non-negative `values`, several times faster than the hash table of `np.unique` does."""
    ordered = np.sort(values)
    return ordered[np.diff(ordered, prepend=-1) > 0]


def _find_distinctive_bins(bins: NDArray[np.uint16]) -> NDArray[np.bool_]:
    max_note_count = max(MAX_COPIES, MIN_BOILERPLATE_FRACTION * len(bins))
    is_distinctive = np.empty(bins.shape, bool)
    for index in range(BIN_COUNT):
        values = bins[:, index].astype(np.intp)
        is_distinctive[:, index] = (np.bincount(values)[values] <= max_note_count) & (values != EMPTY_BIN)
    return is_distinctive


def _find_bucket_pairs(buckets: Indexes, sizes: Indexes) -> Indexes:
    """Return two rows of indexes, the lower first, that pair equal `buckets`. `sizes` over `MAX_COPIES` are skipped."""
    members = np.flatnonzero((sizes[buckets] > 1) & (sizes[buckets] <= MAX_COPIES))
    members = members[np.argsort(buckets[members], kind="stable")]
    pairs = []
    for offset in range(1, MAX_COPIES):
        neighbours = np.stack([members[:-offset], members[offset:]])
        pairs.append(neighbours[:, buckets[neighbours[0]] == buckets[neighbours[1]]])
    return np.concatenate(pairs, axis=1)


def _split_rows(rows: Indexes) -> list[Indexes]:
    return np.array_split(rows, 1 + len(rows) // _CHUNK_ROWS)
