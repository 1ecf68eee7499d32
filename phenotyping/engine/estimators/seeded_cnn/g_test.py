"""The one-sided G-test of two proportions."""

import numpy as np
from numpy.typing import ArrayLike

from phenotyping.engine.arrays import FloatArray


def compute_g_statistic(
    count: ArrayLike, total: ArrayLike, other_count: ArrayLike, other_total: ArrayLike
) -> FloatArray:
    """Return equation 4 where `count / total` exceeds `other_count / other_total`, and 0 elsewhere."""
    count = np.asarray(count, float)
    total = np.asarray(total, float)
    other_count = np.asarray(other_count, float)
    other_total = np.asarray(other_total, float)
    separate = _compute_log_likelihood(count, total) + _compute_log_likelihood(other_count, other_total)
    pooled = _compute_log_likelihood(count + other_count, total + other_total)
    return np.where(count * other_total > other_count * total, 2 * (separate - pooled), 0.0)


def _compute_log_likelihood(count: FloatArray, total: FloatArray) -> FloatArray:
    """Return the maximised binomial log-likelihood, without its constant term."""
    return np.asarray(sum(cell * np.log(cell.clip(1) / total.clip(1)) for cell in (count, total - count)))
