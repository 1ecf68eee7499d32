"""A threshold filter and its activation."""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.measurements.chart_index import ChartIndex, Occurrence, Term, TermValues
from phenotyping.engine.measurements.measurement import Interval
from phenotyping.engine.preprocessing.assertion import COUNTED_STATUSES, AssertionStatus

DEFAULT_STATUSES = frozenset(COUNTED_STATUSES)


class Corrections(NamedTuple):
    """The digests of the measurements that reviewers marked as evidence, and as not evidence."""

    confirmed: frozenset[int] = frozenset()
    rejected: frozenset[int] = frozenset()


NO_CORRECTIONS = Corrections()


class FilterValues(NamedTuple):
    """The measurements that a filter reads, as parallel sequences."""

    occurrences: list[Occurrence]
    chart_indices: IndexArray
    margins: FloatArray  # How far each is inside the filter's interval. It is negative outside.
    is_counted: BoolArray


@dataclass(frozen=True, kw_only=True)
class ThresholdFilter:
    """A word tap that matches any of `terms`, and a numeric tap that rises from 0 to 1 as a value enters `interval`."""

    terms: tuple[Term, ...]
    unit: str
    interval: Interval
    ramp_width: float = 0.0  # The ramp is centred on the interval's end. With 0 it is a step.
    weight: float = 0.0
    statuses: frozenset[int] = DEFAULT_STATUSES  # The assertion statuses that count
    is_stated: bool = False  # The interval is a keyword's.

    @property
    def direction(self) -> int:
        """1 if the filter fires above a cut, -1 if below one, and 0 if between two."""
        return (self.interval.high == inf) - (self.interval.low == -inf)

    def read_values(self, index: ChartIndex, corrections: Corrections) -> FilterValues:
        parts = [index.get_values(term, self.unit) for term in self.terms]
        occurrences = [occurrence for part in parts for occurrence in part.occurrences]
        values = TermValues(occurrences, *map(np.concatenate, zip(*(part[1:] for part in parts), strict=True)))
        margins = np.full(len(occurrences), inf)
        if self.interval.low > -inf:
            margins = np.minimum(margins, values.lows - self.interval.low)
        if self.interval.high < inf:
            margins = np.minimum(margins, self.interval.high - values.highs)
        is_counted = np.array([status in self.statuses for status in AssertionStatus])[values.statuses]
        if corrections.confirmed or corrections.rejected:
            digests = [occurrence.compute_digest() for occurrence in occurrences]
            is_counted |= np.array([digest in corrections.confirmed for digest in digests], bool)
            margins[np.array([digest in corrections.rejected for digest in digests], bool)] = -inf
        return FilterValues(occurrences, values.chart_indices, margins, is_counted)

    def pool_margins(self, index: ChartIndex, corrections: Corrections) -> FloatArray:
        """Return each chart's greatest margin, which is minus infinity without a counted measurement."""
        values = self.read_values(index, corrections)
        margins = np.full(index.chart_count, -inf)
        np.maximum.at(margins, values.chart_indices[values.is_counted], values.margins[values.is_counted])
        return margins

    def compute_activations(self, margins: FloatArray) -> FloatArray:
        if not self.ramp_width:
            return np.asarray(margins >= 0, float)
        return (0.5 + margins / self.ramp_width).clip(0, 1)
