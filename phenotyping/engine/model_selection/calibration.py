"""The conversion of logits into probabilities and a decision threshold, fitted on out-of-fold logits."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.arrays import BoolArray, FloatArray
from phenotyping.engine.errors import EngineError, TooFewLabelsError
from phenotyping.engine.serialization.validation import validate_array, validate_condition

MIN_SLOPE = 1e-3  # Uninformative logits are flattened but never inverted.
SLOPE_PENALTY = 1.0
NEWTON_STEPS = 25
STEP_SIZES = (1, 0.25, 0.05, 0)
# With perfect calibration, F1 peaks at a threshold of half its maximum. In practice it peaks at a lower one.
THRESHOLD_TO_F1_RATIO = 0.3
PRIOR_NON_AFFIRMED_RATE = 0.05  # Prior probability that a chart with only negated or family evidence is positive
MAX_FLOOR_TO_THRESHOLD_RATIO = 0.5
NO_EVIDENCE_CAP_RATIO = 0.999  # Of the threshold


class ModelOutput(NamedTuple):
    """A model's uncalibrated output, with one item per chart."""

    logits: FloatArray
    has_evidence: BoolArray  # A chart without evidence is never flagged.
    has_non_affirmed_evidence: BoolArray  # It has evidence that is negated or a relative's.

    @classmethod
    def from_logits(cls, logits: FloatArray) -> Self:
        """Return the output of a model without attributions, which may flag any chart."""
        return cls(logits, np.ones(len(logits), bool), np.zeros(len(logits), bool))

    def select(self, rows: BoolArray) -> ModelOutput:
        return ModelOutput._make(column[rows] for column in self)


class Calibration(NamedTuple):
    """The parameters of equation 24. They are stored as an array in this order."""

    slope: float
    intercept: float
    threshold: float
    non_affirmed_floor: float = 0.0  # The minimum probability of a chart with non-affirmed evidence

    @classmethod
    def fit(cls, logits: FloatArray, labels: BoolArray, weights: FloatArray) -> Self:
        """Fit the slope, intercept and threshold. `weights` are the charts' inverse sampling probabilities."""
        if labels.all() or not labels.any():
            raise TooFewLabelsError("Calibration needs both positive and negative charts.")
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise EngineError("Every chart's sampling weight must be a number above zero.")
        weights = weights / weights.mean()
        slope, intercept = _fit_platt_scaling(logits, labels, weights)
        return cls(slope, intercept, _choose_threshold(logits, labels, weights))

    @classmethod
    def from_array(cls, array: NDArray[Any]) -> Self:
        """Return the calibration in an untrusted `array`, or raise `EngineError`."""
        validate_array(array, "calibration values", np.float64, (len(cls._fields),), -1e9, 1e9)
        calibration = cls(*array.tolist())
        is_ordered = 0 <= calibration.non_affirmed_floor < calibration.threshold <= 1
        validate_condition(calibration.slope > 0 and is_ordered, "its calibration is out of range")
        return calibration

    def refit(self, probabilities: FloatArray, labels: BoolArray, weights: FloatArray) -> Self:
        """Fit a new calibration, given the `probabilities` that this one produced."""
        clipped = probabilities.clip(1e-15, 1 - 1e-15)
        logits = (np.log(clipped / (1 - clipped)) - self.intercept) / self.slope
        return self.fit(logits, labels, weights)

    def fit_non_affirmed_floor(self, output: ModelOutput, labels: BoolArray, weights: FloatArray) -> Self:
        """Set the floor to the positive rate of unflagged charts with non-affirmed evidence (equation 23)."""
        is_counted = output.has_non_affirmed_evidence & (self.predict_proba(output) < self.threshold)
        counted_weights = weights / weights.mean() * is_counted
        positive_rate = (counted_weights @ labels + PRIOR_NON_AFFIRMED_RATE) / (counted_weights.sum() + 1)
        return self._replace(non_affirmed_floor=min(positive_rate, MAX_FLOOR_TO_THRESHOLD_RATIO * self.threshold))

    def predict_proba(self, output: ModelOutput) -> FloatArray:
        """Return each chart's probability (equation 24)."""
        probabilities = _compute_sigmoid(self.slope * output.logits + self.intercept)
        shortfalls = (1 - probabilities / self.threshold).clip(0)
        probabilities += output.has_non_affirmed_evidence * self.non_affirmed_floor * shortfalls
        capped = np.minimum(probabilities, self.threshold * NO_EVIDENCE_CAP_RATIO)
        return np.where(output.has_evidence, probabilities, capped)


IDENTITY_CALIBRATION = Calibration(slope=1.0, intercept=0.0, threshold=0.5)
# For a model that could not be cross-validated. The low slope keeps the top scores distinct.
PRIOR_CALIBRATION = Calibration(slope=0.5, intercept=0.0, threshold=0.5, non_affirmed_floor=0.0)


def _fit_platt_scaling(logits: FloatArray, labels: BoolArray, weights: FloatArray) -> tuple[float, float]:
    """Return the slope and intercept that minimise equation 21, by Newton's method with a line search."""
    # Smoothed targets keep perfectly separated charts from giving probabilities of 0 and 1. They use unweighted
    # counts, so each class is smoothed by about one of its own charts.
    targets = np.where(labels, 1 - 1 / (labels.sum() + 2), 1 / ((~labels).sum() + 2))
    mean = logits.mean()
    scale = max(logits.std(), 1e-3)
    design = np.stack([(logits - mean) / scale, np.ones_like(logits)], axis=1)
    penalty = np.diag([SLOPE_PENALTY, 0.0])

    def compute_loss(coefficients: FloatArray) -> float:
        fitted_logits = design @ coefficients
        cross_entropy = weights @ (np.logaddexp(0, fitted_logits) - targets * fitted_logits)
        return float(cross_entropy + coefficients @ penalty @ coefficients / 2)

    prior_log_odds = np.log(weights[labels].sum() / weights[~labels].sum())
    coefficients = np.array([0.0, prior_log_odds])
    for _ in range(NEWTON_STEPS):
        fitted = _compute_sigmoid(design @ coefficients)
        gradient = design.T @ (weights * (fitted - targets)) + penalty @ coefficients
        hessian = design.T * (weights * fitted * (1 - fitted)) @ design + penalty
        step = np.linalg.solve(hessian, gradient)
        coefficients = min((coefficients - step * size for size in STEP_SIZES), key=compute_loss)
    if coefficients[0] < MIN_SLOPE:
        coefficients = np.array([MIN_SLOPE, prior_log_odds])
    slope, intercept = coefficients
    return float(slope / scale), float(intercept - slope * mean / scale)


def _choose_threshold(logits: FloatArray, labels: BoolArray, weights: FloatArray) -> float:
    """Return the threshold of equation 22.

    The maximum F1 has a much lower variance than the cut-off that attains it, which one chart can move a long way.
    """
    order = np.lexsort((labels, -logits))  # Among tied logits, negatives come first.
    true_positives = (weights * labels)[order].cumsum()
    positive_total = true_positives[-1]
    f1_scores = 2 * true_positives / (weights[order].cumsum() + positive_total)
    return float(max(THRESHOLD_TO_F1_RATIO * f1_scores.max(), positive_total / weights.sum()))


def _compute_sigmoid(logits: FloatArray) -> FloatArray:
    return np.exp(-np.logaddexp(0, -logits))
