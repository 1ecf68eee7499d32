"""Hypothesis tests for the difference between two models on the same charts."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from math import erfc, sqrt
from typing import NamedTuple

import numpy as np

from chartreview.lib.intervals import Z_95, IntervalEstimate
from phenotyping.statistics.metrics import ROUNDING_TOLERANCE, bootstrap_metrics
from phenotyping.statistics.sample import FloatArray, ScoredSample
from phenotyping.statistics.thresholds import reaches_threshold


class PairedTestResult(NamedTuple):
    difference: IntervalEstimate
    """The first model's metric minus the second's."""
    p_value: float
    test_name: str


def pair_samples(first: ScoredSample, second: ScoredSample) -> tuple[ScoredSample, ScoredSample]:
    """Restrict `first` and `second` to the charts that both contain with the same label."""
    first = first.select(np.isin(first.chart_ids, second.chart_ids))
    second = second.select(np.isin(second.chart_ids, first.chart_ids))
    has_same_label = first.labels == second.labels
    return first.select(has_same_label), second.select(has_same_label)


def compare_auroc(first: ScoredSample, second: ScoredSample) -> PairedTestResult:
    """Test paired samples for equal AUROC, by DeLong's test if the charts are independent and else by a bootstrap."""
    if first.is_independent:
        return run_delong_test(first, second)
    # Both models are measured with the first sample's weights and resamples.
    second = replace(first, probabilities=second.probabilities)
    return _run_bootstrap_test(bootstrap_metrics(first)["auroc"] - bootstrap_metrics(second)["auroc"])


def compare_accuracy(first: ScoredSample, second: ScoredSample, thresholds: tuple[float, float]) -> PairedTestResult:
    """Test paired samples for equal accuracy, by McNemar's test for independent charts and else by a bootstrap."""
    is_first_correct = reaches_threshold(first.probabilities, thresholds[0]) == first.labels
    is_second_correct = reaches_threshold(second.probabilities, thresholds[1]) == second.labels
    differences = is_first_correct.astype(float) - is_second_correct
    if first.is_independent:
        return run_mcnemar_test(differences)
    weight_batches = chain([first.weights[None]], first.generate_bootstrap_weights())
    mean_differences = [weights @ differences / weights.sum(axis=1) for weights in weight_batches]
    return _run_bootstrap_test(np.concatenate(mean_differences))


def run_delong_test(first: ScoredSample, second: ScoredSample) -> PairedTestResult:
    """Test two correlated AUROCs for equality, estimating the variance from the charts' placement values.

    Source: DeLong, DeLong and Clarke-Pearson (1988), Biometrics 44(3), 837-845.
    """
    positive_differences = _compute_placements(first, label=True) - _compute_placements(second, label=True)
    negative_differences = _compute_placements(first, label=False) - _compute_placements(second, label=False)
    positive_variance = positive_differences.var(ddof=1) / len(positive_differences)
    negative_variance = negative_differences.var(ddof=1) / len(negative_differences)
    return _run_z_test(positive_differences.mean(), sqrt(positive_variance + negative_variance), "DeLong")


def run_mcnemar_test(differences: FloatArray) -> PairedTestResult:
    """Test for equal accuracy by χ² = (|b − c| − 1)² / (b + c), where b and c count the discordant charts.

    `differences` is 1 where only the first model is correct, -1 where only the second is, and otherwise 0.
    The interval is Wald's.

    Source: McNemar's test with the continuity correction of Edwards (1948), Psychometrika 13(3), 185-187.
    """
    from scipy.special import chdtrc  # SciPy is slow to import, and training does not need it.

    imbalance = abs(differences.sum())
    p_value = float(chdtrc(1, (imbalance - 1) ** 2 / np.count_nonzero(differences))) if imbalance else 1.0
    standard_error = differences.std() / sqrt(len(differences))
    return PairedTestResult(_compute_wald_interval(differences.mean(), standard_error), p_value, "McNemar")


def adjust_holm(p_values: Sequence[float]) -> list[float]:
    """Return `p_values` adjusted for multiple testing by Holm's step-down method, in their original order.

    Source: Holm (1979), Scandinavian Journal of Statistics 6(2), 65-70.
    """
    order = np.argsort(p_values)
    remaining_test_counts = np.arange(len(order), 0, -1)
    adjusted = np.maximum.accumulate(np.asarray(p_values)[order] * remaining_test_counts)
    return list(np.minimum(adjusted, 1)[np.argsort(order)].tolist())


def _compute_placements(sample: ScoredSample, *, label: bool) -> FloatArray:
    """Return, for each chart with `label`, the fraction of the other class that it outscores. A tie counts half."""
    probabilities = sample.probabilities[sample.labels == label]
    other_probabilities = np.sort(sample.probabilities[sample.labels != label])
    counts_below = np.searchsorted(other_probabilities, probabilities, "left")
    counts_at_or_below = np.searchsorted(other_probabilities, probabilities, "right")
    return np.asarray((counts_below + counts_at_or_below) / (2 * len(other_probabilities)))


def _run_bootstrap_test(differences: FloatArray) -> PairedTestResult:
    """Test the observed `differences[0]`, taking its standard error from the replicates `differences[1:]`."""
    return _run_z_test(differences[0], float(np.nanstd(differences[1:], ddof=1)), "Paired bootstrap")


def _run_z_test(difference: float, standard_error: float, test_name: str) -> PairedTestResult:
    if standard_error > ROUNDING_TOLERANCE:
        p_value = erfc(abs(difference) / standard_error / sqrt(2))
    else:
        p_value = 1.0 if abs(difference) < ROUNDING_TOLERANCE else 0.0
    return PairedTestResult(_compute_wald_interval(difference, standard_error), p_value, test_name)


def _compute_wald_interval(value: float, standard_error: float) -> IntervalEstimate:
    margin = Z_95 * standard_error
    return IntervalEstimate(value=float(value), low=float(value - margin), high=float(value + margin))
