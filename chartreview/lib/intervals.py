"""Point estimates with 95% confidence intervals."""

from math import sqrt
from typing import TypedDict

Z_95 = 1.959963984540054
"""The 0.975 quantile of the standard normal distribution."""


class IntervalEstimate(TypedDict):
    """An estimate and the bounds of its interval. None means undefined. The keys appear in the API and stored JSON."""

    value: float | None
    low: float | None
    high: float | None


UNDEFINED_ESTIMATE = IntervalEstimate(value=None, low=None, high=None)


def compute_wilson_interval(successes: float, trials: float) -> IntervalEstimate:
    """Return the proportion p = `successes` / `trials` with its Wilson score interval.

    With k = z² / `trials`, the bounds are (p + k/2 ± sqrt(k p (1 - p) + k²/4)) / (1 + k).
    """
    if not trials:
        return UNDEFINED_ESTIMATE
    p = successes / trials
    k = Z_95**2 / trials
    centre = p + k / 2
    margin = sqrt(k * p * (1 - p) + k**2 / 4)
    # Rounding makes the bounds exactly 0 and 1 at the extremes, and `abs` turns -0.0 into 0.0.
    low = abs(round((centre - margin) / (1 + k), 12))
    high = round((centre + margin) / (1 + k), 12)
    return IntervalEstimate(value=p, low=low, high=high)
