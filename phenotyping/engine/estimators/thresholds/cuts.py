"""The choice of a cut on one value per chart."""

from math import floor, log10
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.estimators.seeded_cnn.g_test import compute_g_statistic
from phenotyping.engine.measurements.units import round_significant

MIN_POSITIVE_COUNT = 3  # Beyond the cut
MIN_MEASURED_RECALL = 1 / 3  # Of the positive charts that have a value. Two-sided criteria have about 1/2.
# A cut must be nearly sufficient for the phenotype or nearly necessary. Any other is only correlated with it.
SUFFICIENT_PRECISION = 0.75
SUFFICIENT_MIN_RECALL = 0.15
SUFFICIENT_POSITIVE_COUNT = 8  # This many positive charts beyond the cut replace the minimum recall.
NECESSARY_RECALL = 0.95
NECESSARY_MIN_PRECISION = 0.35
MIN_G_STATISTIC = 12.0
MIN_VALUE_G_STATISTIC = 8.0  # Among the charts with a value. If the value does not matter, a phrase filter suffices.


class CutCounts(NamedTuple):
    """For each candidate cut, the numbers of charts beyond it, and of charts with any value."""

    beyond_positives: IndexArray
    beyond_totals: IndexArray
    measured_positives: IndexArray
    measured_totals: IndexArray

    def compute_scores(self, positive_total: int, chart_total: int) -> FloatArray:
        """Return each cut's G statistic against all other charts, or 0 if the cut is not eligible."""
        min_count = min(SUFFICIENT_MIN_RECALL * positive_total, SUFFICIENT_POSITIVE_COUNT)
        sufficient = np.maximum(SUFFICIENT_PRECISION * self.beyond_totals, min_count)
        necessary = np.maximum(NECESSARY_MIN_PRECISION * self.beyond_totals, NECESSARY_RECALL * positive_total)
        minimums = np.maximum(np.minimum(sufficient, necessary), MIN_MEASURED_RECALL * self.measured_positives)
        rows = np.flatnonzero(self.beyond_positives >= minimums.clip(MIN_POSITIVE_COUNT))
        positives, totals, measured_positives, measured_totals = (column[rows] for column in self)
        overall = compute_g_statistic(positives, totals, positive_total - positives, chart_total - totals)
        within = compute_g_statistic(positives, totals, measured_positives - positives, measured_totals - totals)
        scores = np.zeros(len(self.beyond_totals))
        scores[rows] = overall * (overall >= MIN_G_STATISTIC) * (within >= MIN_VALUE_G_STATISTIC)
        return scores


class Cut(NamedTuple):
    value: float
    g_statistic: float
    gap: float  # Between the values on either side


def find_best_cut(values: FloatArray, labels: BoolArray, patient_ids: IndexArray, min_patients: int) -> Cut | None:
    """Return the eligible cut above which `values` best mark `labels`. A chart without a value has minus infinity.

    There are at least `min_patients` patients on each side of the cut, and it equals none of `values`.
    """
    order = np.flatnonzero(np.isfinite(values))
    order = order[np.argsort(-values[order])]
    ordered_values = values[order]
    ordered_patients = patient_ids[order]
    is_supported = (_count_distinct(ordered_patients)[:-1] >= min_patients) & (
        _count_distinct(ordered_patients[::-1])[::-1][1:] >= min_patients
    )
    rows = np.flatnonzero((ordered_values[:-1] > ordered_values[1:]) & is_supported)
    if not len(rows):
        return None
    positives = labels[order].cumsum()
    counts = CutCounts(positives[rows], rows + 1, np.full(len(rows), positives[-1]), np.full(len(rows), len(order)))
    scores = counts.compute_scores(int(labels.sum()), len(labels))
    if not scores.any():
        return None
    row = rows[scores.argmax()]
    above, below = ordered_values[row : row + 2].tolist()
    return Cut(find_round_number(below, above), float(scores.max()), above - below)


def find_round_number(low: float, high: float) -> float:
    """Return the number with the fewest digits in the middle half of the range from `low` to `high`."""
    middle = (low + high) / 2
    tolerance = (high - low) / 4
    exponent = floor(log10(max(abs(low), abs(high))))
    steps = (multiple * 10.0**power for power in range(exponent, exponent - 7, -1) for multiple in (1, 0.5))
    candidates = (round_significant(round(middle / step) * step) for step in steps)
    return next((candidate for candidate in candidates if abs(candidate - middle) <= tolerance), middle)


def _count_distinct(ids: IndexArray) -> IndexArray:
    """Return the number of distinct items in each prefix of `ids`."""
    _, first_rows = np.unique(ids, return_index=True)
    return np.bincount(first_rows, minlength=len(ids)).cumsum()
