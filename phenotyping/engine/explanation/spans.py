"""Weighted ranges of tokens or of symbol positions in a batch."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray


class Spans(NamedTuple):
    """Parallel arrays with one item per span. `firsts` and `lasts` are inclusive indices into the whole batch."""

    charts: IndexArray
    firsts: IndexArray
    lasts: IndexArray
    weights: FloatArray

    @staticmethod
    def concatenate(parts: Sequence[Spans]) -> Spans:
        return Spans(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def size(self) -> int:
        return len(self.charts)

    def select(self, index: NDArray[Any] | slice) -> Spans:
        return Spans._make(column[index] for column in self)

    def scale(self, factor: float | FloatArray) -> Spans:
        return self._replace(weights=self.weights * factor)

    def overlaps(self, others: Spans) -> BoolArray:
        """Return whether each span shares an index with any of `others`."""
        started_count = np.searchsorted(np.sort(others.firsts), self.lasts, "right")
        ended_count = np.searchsorted(np.sort(others.lasts), self.firsts, "left")
        return started_count > ended_count

    def trim(self, is_kept: BoolArray) -> Spans:
        """Shrink each span until `is_kept` holds at both ends. A span in which it never holds is unchanged."""
        firsts = self.firsts
        lasts = self.lasts
        for _ in range((lasts - firsts).max(initial=0)):
            firsts = firsts + (~is_kept[firsts] & (firsts < lasts))
            lasts = lasts - (~is_kept[lasts] & (firsts < lasts))
        is_trimmed = is_kept[firsts]
        return self._replace(
            firsts=np.where(is_trimmed, firsts, self.firsts), lasts=np.where(is_trimmed, lasts, self.lasts)
        )

    def merge(self, is_too_long: Callable[[IndexArray, IndexArray], BoolArray] | None = None) -> Spans:
        """Merge each chain of overlapping spans into one span with their total weight.

        A chain is halved for as long as `is_too_long(firsts, lasts)` holds for it.
        """
        if not self.size:
            return self
        spans = self.select(np.lexsort((-self.lasts, self.firsts)))
        # After nested spans are absorbed, both ends are strictly increasing.
        spans = spans._join_runs(np.flatnonzero(np.diff(np.maximum.accumulate(spans.lasts), prepend=-1)))
        starts_chain = spans.firsts > np.concatenate([[-1], spans.lasts[:-1]])
        while is_too_long:
            first_rows = np.flatnonzero(starts_chain)
            last_rows = np.append(first_rows[1:], spans.size) - 1
            needs_split = is_too_long(spans.firsts[first_rows], spans.lasts[last_rows]) & (first_rows < last_rows)
            if not needs_split.any():
                break
            starts_chain[(first_rows + last_rows + 1)[needs_split] // 2] = True
        return spans._join_runs(np.flatnonzero(starts_chain))

    def _join_runs(self, first_rows: IndexArray) -> Spans:
        """Return one span for each run of rows from one of `first_rows` to the next."""
        lasts = np.maximum.reduceat(self.lasts, first_rows)
        weights = np.add.reduceat(self.weights, first_rows)
        return Spans(self.charts[first_rows], self.firsts[first_rows], lasts, weights)


NO_SPANS = Spans(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))
