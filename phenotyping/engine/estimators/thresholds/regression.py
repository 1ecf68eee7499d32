"""Logistic regression on the activations of a few filters, with a normal prior on each weight."""

from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray

INTERCEPT_MEAN = -2.4
INTERCEPT_DEVIATION = 3.0
MAX_NEWTON_STEPS = 20
MAX_STEP = 2.0
STEP_TOLERANCE = 0.01


class WeightPrior(NamedTuple):
    mean: float
    deviation: float


class RegressionResult(NamedTuple):
    weights: FloatArray
    log_likelihood: float


def fit_weights(activations: list[FloatArray], labels: BoolArray, priors: list[WeightPrior]) -> RegressionResult:
    """Return the most probable weight of each of `activations`, by Newton's method."""
    design = np.stack([*activations, np.ones(len(labels))], axis=1)
    means, deviations = np.array([*priors, (INTERCEPT_MEAN, INTERCEPT_DEVIATION)]).T
    precisions = deviations**-2
    coefficients = means.copy()
    for _ in range(MAX_NEWTON_STEPS):
        probabilities = np.exp(-np.logaddexp(0, -design @ coefficients))
        gradient = design.T @ (probabilities - labels) + precisions * (coefficients - means)
        hessian = design.T * (probabilities * (1 - probabilities)) @ design + np.diag(precisions)
        step = np.linalg.solve(hessian, gradient)
        step_size = abs(step).max()
        coefficients -= step * MAX_STEP / max(step_size, MAX_STEP)
        if step_size < STEP_TOLERANCE:
            break
    logits = design @ coefficients
    return RegressionResult(coefficients[:-1], float(labels @ logits - np.logaddexp(0, logits).sum()))
