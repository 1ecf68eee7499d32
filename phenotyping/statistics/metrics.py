"""Weighted classification metrics with 95% bootstrap intervals."""

import numpy as np

from chartreview.lib.intervals import UNDEFINED_ESTIMATE, IntervalEstimate, compute_wilson_interval
from phenotyping.statistics.sample import BoolArray, FloatArray, ScoredSample
from phenotyping.statistics.thresholds import reaches_threshold

# The keys are stored with models and evaluations, and appear in exports and API responses.
METRIC_TITLES = {
    "auroc": "AUROC",
    "average_precision": "Average precision",
    "f1": "F1",
    "macro_f1": "Macro F1",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "brier": "Brier score",
}
ROUNDING_TOLERANCE = 1e-12


def estimate_metrics(sample: ScoredSample, threshold: float) -> dict[str, IntervalEstimate]:
    """Return each metric of `METRIC_TITLES` with its 95% interval. All are undefined if `sample` lacks a class."""
    if not (sample.positive_count and sample.negative_count):
        return dict.fromkeys(METRIC_TITLES, UNDEFINED_ESTIMATE)
    estimates = {}
    for name, values in bootstrap_metrics(sample, threshold).items():
        point_estimate = float(values[0])
        if np.isnan(point_estimate):
            estimates[name] = UNDEFINED_ESTIMATE
        elif name != "brier" and min(point_estimate, 1 - point_estimate) < ROUNDING_TOLERANCE:
            # Every resample of a value of 0 or 1 has the same value, so the bootstrap interval would have no width.
            patient_count = len(np.unique(sample.patient_ids[_get_denominator_mask(name, sample, threshold)]))
            estimates[name] = compute_wilson_interval(round(point_estimate) * patient_count, patient_count)
        else:
            estimates[name] = summarize_bootstrap(values)
    return estimates


def bootstrap_metrics(sample: ScoredSample, threshold: float = 0.5) -> dict[str, FloatArray]:
    """Return each metric's values: at index 0 on `sample` itself, and then on each bootstrap resample.

    AUROC, average precision and the Brier score do not depend on `threshold`.
    """
    calculator = MetricCalculator(sample, threshold)
    batches = [calculator.compute_metrics(sample.weights[None])]
    batches.extend(calculator.compute_metrics(weights) for weights in sample.generate_bootstrap_weights())
    return {name: np.concatenate([batch[name] for batch in batches]) for name in METRIC_TITLES}


def summarize_bootstrap(values: FloatArray) -> IntervalEstimate:
    """Return `values[0]` with the 95% percentile interval of the replicates `values[1:]`, ignoring NaN.

    Source: Efron and Tibshirani (1993), An Introduction to the Bootstrap.
    """
    low, high = np.nanquantile(values[1:], [0.025, 0.975]).tolist()
    return IntervalEstimate(value=float(values[0]), low=low, high=high)


def unpack_estimate(estimate: IntervalEstimate) -> tuple[float | None, float | None, float | None]:
    """Return (value, low, high). A stored estimate's own order is unreliable, because PostgreSQL sorts JSON keys."""
    return estimate["value"], estimate["low"], estimate["high"]


def _get_denominator_mask(metric: str, sample: ScoredSample, threshold: float) -> BoolArray:
    """Select the charts in the denominator of `metric`. A metric that is no simple proportion uses the positives."""
    flagged = reaches_threshold(sample.probabilities, threshold)
    return {"specificity": ~sample.labels, "ppv": flagged, "npv": ~flagged}.get(metric, sample.labels)


class MetricCalculator:
    """Computes all metrics of one sample under many weightings, sorting its charts only once.

    The definitions are those of `sklearn.metrics` with `sample_weight`.
    """

    def __init__(self, sample: ScoredSample, threshold: float) -> None:
        self._squared_errors = (sample.probabilities - sample.labels) ** 2
        descending_order = np.argsort(-sample.probabilities, kind="stable")
        self._positive_indices = descending_order[sample.labels[descending_order]]
        self._negative_indices = descending_order[~sample.labels[descending_order]]

        # For each positive chart, the number of charts that rank above it. Negation makes the keys ascend.
        positive_keys = -sample.probabilities[self._positive_indices]
        negative_keys = -sample.probabilities[self._negative_indices]
        self._positives_at_or_above = np.searchsorted(positive_keys, positive_keys, "right")
        self._negatives_at_or_above = np.searchsorted(negative_keys, positive_keys, "right")
        self._negatives_above = np.searchsorted(negative_keys, positive_keys, "left")

        flagged = reaches_threshold(sample.probabilities, threshold)
        self._flagged_positive_count = int((flagged & sample.labels).sum())
        self._flagged_negative_count = int((flagged & ~sample.labels).sum())

    def compute_metrics(self, weights: FloatArray) -> dict[str, FloatArray]:
        """Return each metric for each row of `weights`, of shape (weightings, charts). An undefined value is NaN."""
        positive_weights = weights[:, self._positive_indices]
        cumulative_positives = _accumulate_columns(positive_weights)
        cumulative_negatives = _accumulate_columns(weights[:, self._negative_indices])
        positives = cumulative_positives[:, -1]
        negatives = cumulative_negatives[:, -1]

        true_positives = cumulative_positives[:, self._flagged_positive_count]
        false_positives = cumulative_negatives[:, self._flagged_negative_count]
        false_negatives = positives - true_positives
        true_negatives = negatives - false_positives

        positives_at_or_above = cumulative_positives[:, self._positives_at_or_above]
        negatives_at_or_above = cumulative_negatives[:, self._negatives_at_or_above]
        # A tie between a positive and a negative chart counts as half a misranked pair.
        misranked_negatives = (negatives_at_or_above + cumulative_negatives[:, self._negatives_above]) / 2

        with np.errstate(invalid="ignore"):
            precisions = np.nan_to_num(positives_at_or_above / (positives_at_or_above + negatives_at_or_above))
            positive_f1 = 2 * true_positives / (2 * true_positives + false_negatives + false_positives)
            negative_f1 = 2 * true_negatives / (2 * true_negatives + false_negatives + false_positives)
            return {
                "auroc": 1 - (positive_weights * misranked_negatives).sum(axis=1) / (positives * negatives),
                "average_precision": (positive_weights * precisions).sum(axis=1) / positives,
                "f1": positive_f1,
                "macro_f1": (positive_f1 + negative_f1) / 2,
                "sensitivity": true_positives / positives,
                "specificity": true_negatives / negatives,
                "ppv": true_positives / (true_positives + false_positives),
                "npv": true_negatives / (true_negatives + false_negatives),
                "brier": weights @ self._squared_errors / (positives + negatives),
            }


def _accumulate_columns(weights: FloatArray) -> FloatArray:
    """Return an array whose column k is the sum of the first k columns of `weights`, from k = 0."""
    return np.pad(weights, ((0, 0), (1, 0))).cumsum(axis=1)
