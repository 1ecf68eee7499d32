"""The number of cases in a finite population, estimated from a stratified random sample."""

from collections.abc import Iterable, Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from chartreview.lib.intervals import UNDEFINED_ESTIMATE, IntervalEstimate
from phenotyping.statistics.metrics import unpack_estimate
from phenotyping.statistics.sample import FloatArray

UPPER_QUANTILE = 0.975
MIN_BETA_CONCENTRATION = 1e-6


class AnswerCounts(NamedTuple):
    """Numbers of charts by answer. Expected counts may be fractional."""

    present: float = 0
    absent: float = 0
    unsettled: float = 0
    """Disputed, undeterminable or skipped."""

    @property
    def settled(self) -> float:
        return self.present + self.absent

    @property
    def total(self) -> float:
        return self.settled + self.unsettled

    @classmethod
    def sum(cls, counts: Iterable[AnswerCounts]) -> AnswerCounts:
        return cls(*map(sum, zip(*counts, strict=True)))


class Stratum(NamedTuple):
    pool_size: int
    """The number of charts from which the stratum's sample was drawn."""
    sampled: AnswerCounts
    known: AnswerCounts = AnswerCounts()
    """The charts outside the pool, which were labelled or assigned before the draw. Each has weight 1."""

    @property
    def reference_counts(self) -> AnswerCounts:
        """The counts from which the stratum's case rate is estimated."""
        return self.sampled if self.pool_size else self.known


def estimate_case_count(strata: Sequence[Stratum]) -> IntervalEstimate:
    """Return the stratified expansion estimate of the number of cases, with a 95% interval.

    Unsettled charts are imputed at their stratum's case rate. That rate may not apply to them, so the lower limit
    counts all of them as absent and the upper limit all as present. The result is undefined while a non-empty stratum
    has no settled answer.

    Source: Neyman (1934), JRSS 97(4), 558-625, for the point estimate. docs/methods.md derives the interval.
    """
    strata = [stratum for stratum in strata if stratum.pool_size or any(stratum.known)]
    if not all(stratum.reference_counts.settled for stratum in strata):
        return UNDEFINED_ESTIMATE
    value = sum(_estimate_stratum_cases(stratum) for stratum in strata)

    present, absent, unsettled = np.array([stratum.sampled for stratum in strata], float).reshape(-1, 3).T
    sample_sizes = present + absent + unsettled
    unsampled_counts = np.array([stratum.pool_size for stratum in strata]) - sample_sizes
    observed_cases = present.sum() + sum(stratum.known.present for stratum in strata)
    unsettled_count = unsettled.sum() + sum(stratum.known.unsettled for stratum in strata)
    max_unsampled_cases = _compute_upper_limit(present + unsettled, sample_sizes, unsampled_counts)
    max_unsampled_non_cases = _compute_upper_limit(absent + unsettled, sample_sizes, unsampled_counts)

    low = observed_cases + unsampled_counts.sum() - max_unsampled_non_cases
    high = observed_cases + unsettled_count + max_unsampled_cases
    return IntervalEstimate(value=float(value), low=float(min(low, value)), high=float(max(high, value)))


def convert_to_proportion(count: IntervalEstimate, total: int) -> IntervalEstimate:
    if not total or count["value"] is None:
        return UNDEFINED_ESTIMATE
    value, low, high = ((number or 0) / total for number in unpack_estimate(count))
    return IntervalEstimate(value=value, low=low, high=high)


def _estimate_stratum_cases(stratum: Stratum) -> float:
    counts = stratum.reference_counts
    return stratum.known.present + (stratum.pool_size + stratum.known.unsettled) * counts.present / counts.settled


def _compute_upper_limit(successes: FloatArray, trials: FloatArray, unsampled_counts: FloatArray) -> int:
    """Return a 97.5% upper limit for the successes among the unsampled charts. Each array has one entry a stratum.

    For one stratum, the exact hypergeometric limit is a quantile of the beta-binomial distribution with one more
    success than was observed. For several, that success goes to the stratum where it raises the mean most, so that a
    large stratum without a success still widens the limit. A beta distribution with the same mean and variance
    approximates the sum over the strata.
    """
    from scipy.special import betaincinv  # SciPy is slow to import, and training does not need it.

    has_unsampled = unsampled_counts > 0
    if not has_unsampled.any():
        return 0
    successes = successes[has_unsampled]
    trials = trials[has_unsampled]
    unsampled_counts = unsampled_counts[has_unsampled]

    mean_increases = unsampled_counts * (1 - successes / trials) / (trials + 1)
    added_successes = np.eye(len(trials))[np.argmax(mean_increases)]
    trials = trials + added_successes
    rates = (successes + added_successes) / trials

    total = unsampled_counts.sum()
    mean = unsampled_counts @ rates / total
    stratum_variances = unsampled_counts * rates * (1 - rates) * (trials + unsampled_counts) / (trials + 1)
    variance = stratum_variances.sum() / total**2
    if not variance:
        return ceil(float(mean * total))
    concentration = max(mean * (1 - mean) / variance - 1, MIN_BETA_CONCENTRATION)
    return ceil(float(total * betaincinv(mean * concentration, (1 - mean) * concentration, UPPER_QUANTILE)))
