"""The rule that turns a probability into a positive or negative prediction."""

from typing import overload

import numpy as np
from numpy.typing import NDArray


@overload
def reaches_threshold(probability: float, threshold: float) -> bool: ...
@overload
def reaches_threshold(probability: NDArray[np.float64], threshold: float) -> NDArray[np.bool_]: ...
def reaches_threshold(probability: float | NDArray[np.float64], threshold: float) -> bool | NDArray[np.bool_]:
    """Return whether a chart with `probability` is flagged, elementwise for an array.

    `classifiers.queries.build_flagged_condition` is the same rule as a query expression.
    """
    return probability >= threshold
