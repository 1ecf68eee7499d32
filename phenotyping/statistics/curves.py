"""ROC and precision-recall curves, and the choice of a threshold that reaches a target."""

import numpy as np

from phenotyping.statistics.metrics import ROUNDING_TOLERANCE
from phenotyping.statistics.sample import ScoredSample

type Points = list[tuple[float, float]]

MAX_POINT_COUNT = 400
# A stored prediction can differ from the out-of-fold probability in its last digits, and must still be flagged.
RELATIVE_THRESHOLD_MARGIN = 1e-6


class ThresholdCurve:
    """The weighted sensitivity, false-positive rate and PPV at each distinct probability, in descending order."""

    def __init__(self, sample: ScoredSample) -> None:
        negated_thresholds, threshold_indices = np.unique(-sample.probabilities, return_inverse=True)
        true_positives = np.bincount(threshold_indices, sample.weights * sample.labels).cumsum()
        false_positives = np.bincount(threshold_indices, sample.weights * ~sample.labels).cumsum()
        self.thresholds = -negated_thresholds
        self.sensitivity = true_positives / true_positives[-1]
        self.false_positive_rate = false_positives / false_positives[-1]
        self.ppv = true_positives / (true_positives + false_positives)

    def get_roc_points(self) -> Points:
        points = zip(self.false_positive_rate.tolist(), self.sensitivity.tolist(), strict=True)
        return _downsample([(0, 0), *points])

    def get_precision_recall_points(self) -> Points:
        points = zip(self.sensitivity.tolist(), self.ppv.tolist(), strict=True)
        return _downsample([(0, self.ppv[0]), *points])

    def find_threshold(self, metric: str, target: float) -> float | None:
        """Return a threshold at which `metric` is at least `target`, or None if there is none.

        For "sensitivity" it is the highest such threshold. For "ppv" it is the highest of those with most sensitivity.
        """
        values = {"sensitivity": self.sensitivity, "ppv": self.ppv}[metric]
        indices = np.flatnonzero(values >= target - ROUNDING_TOLERANCE)
        if not len(indices):
            return None
        index = indices[np.argmax(self.sensitivity[indices])] if metric == "ppv" else indices[0]
        return float(self.thresholds[index]) * (1 - RELATIVE_THRESHOLD_MARGIN)


def _downsample(points: Points) -> Points:
    """Return about `MAX_POINT_COUNT` evenly spaced `points` at most, including the first and the last."""
    step = 1 + len(points) // MAX_POINT_COUNT
    return [*points[:-1:step], points[-1]]
