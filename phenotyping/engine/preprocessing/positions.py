"""Vectorized operations on character offsets and token indices."""

import numpy as np

from phenotyping.engine.arrays import IndexArray

MAX_POSITION = 2**62
"""A sentinel that is greater than every position."""


class SortedPositions:
    """Positions in ascending order, such as those of a text's commas, with nearest-neighbour queries."""

    def __init__(self, positions: IndexArray) -> None:
        self.positions = positions
        self._with_sentinels: IndexArray = np.concatenate([[-1], positions, [MAX_POSITION]])

    def find_next(self, queries: IndexArray) -> IndexArray:
        """Return the first position at or after each query, or `MAX_POSITION` if there is none."""
        return self._with_sentinels[self.positions.searchsorted(queries) + 1]

    def find_previous(self, queries: IndexArray) -> IndexArray:
        """Return the last position strictly before each query, or -1 if there is none."""
        return self._with_sentinels[self.positions.searchsorted(queries)]


def expand_ranges(starts: IndexArray, ends: IndexArray) -> IndexArray:
    """Return the concatenation of `range(start, end)` for each pair of `starts` and `ends`."""
    lengths = (ends - starts).clip(0)
    output_starts = lengths.cumsum() - lengths
    return np.asarray(np.arange(lengths.sum()) + (starts - output_starts).repeat(lengths))
