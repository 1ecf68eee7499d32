"""The calibration curve and the Hosmer-Lemeshow goodness-of-fit test."""

from typing import NamedTuple

import numpy as np

from phenotyping.statistics.curves import Points
from phenotyping.statistics.sample import IntArray, ScoredSample

CURVE_BIN_COUNT = 5
MIN_CHARTS_PER_BIN = 3
HOSMER_LEMESHOW_GROUP_COUNT = 10
MIN_HOSMER_LEMESHOW_GROUP_COUNT = 3


class ChiSquareResult(NamedTuple):
    statistic: float
    degrees_of_freedom: int
    p_value: float


def compute_calibration_curve(sample: ScoredSample) -> Points:
    """Return the weighted (mean probability, fraction of positives) of each equal-width bin with enough charts."""
    bins = np.minimum(sample.probabilities * CURVE_BIN_COUNT, CURVE_BIN_COUNT - 1).astype(int)
    has_enough_charts = np.bincount(bins) >= MIN_CHARTS_PER_BIN
    bin_weights = np.bincount(bins, sample.weights)[has_enough_charts]
    expected = np.bincount(bins, sample.weights * sample.probabilities)[has_enough_charts] / bin_weights
    observed = np.bincount(bins, sample.weights * sample.labels)[has_enough_charts] / bin_weights
    return list(zip(expected.tolist(), observed.tolist(), strict=True))


def run_hosmer_lemeshow_test(sample: ScoredSample, *, is_calibration_sample: bool) -> ChiSquareResult | None:
    """Test the fit of the probabilities on their deciles. Return None if they take too few distinct values.

    The statistic is the sum over groups of (Σ w(y − p))² / (p̄(1 − p̄) Σ w²), which is the published one if all weights
    w are equal. If the probabilities were fitted to `sample` (`is_calibration_sample`), it has two degrees of freedom
    fewer than there are groups.

    Source: Hosmer and Lemeshow (1980), Communications in Statistics 9(10), 1043-1069.
    """
    from scipy.special import chdtrc  # SciPy is slow to import, and training does not need it.

    groups = _assign_deciles(sample)
    group_weights = np.bincount(groups, sample.weights)
    residuals = np.bincount(groups, sample.weights * (sample.labels - sample.probabilities))
    mean_probabilities = np.bincount(groups, sample.weights * sample.probabilities) / group_weights
    variances = mean_probabilities * (1 - mean_probabilities) * np.bincount(groups, sample.weights**2)
    group_count = len(group_weights)
    if group_count < MIN_HOSMER_LEMESHOW_GROUP_COUNT or not variances.all():
        return None
    statistic = float((residuals**2 / variances).sum())
    degrees_of_freedom = group_count - 2 if is_calibration_sample else group_count
    return ChiSquareResult(statistic, degrees_of_freedom, float(chdtrc(degrees_of_freedom, statistic)))


def _assign_deciles(sample: ScoredSample) -> IntArray:
    """Return each chart's group index. Equal probabilities share a group, so there may be fewer than ten."""
    edges = np.quantile(sample.probabilities, np.arange(1, HOSMER_LEMESHOW_GROUP_COUNT) / HOSMER_LEMESHOW_GROUP_COUNT)
    _, groups = np.unique(np.searchsorted(edges, sample.probabilities), return_inverse=True)
    return groups
