"""Checks for the arrays of a stored model, which may come from another hospital."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from phenotyping.engine.errors import EngineError

MAX_MAGNITUDE = 1e6  # Far above any trained weight, and far below values whose sums of products could overflow.


def validate_condition(condition: bool | np.bool_, reason: str) -> None:
    """Raise `EngineError` with `reason` unless `condition` holds."""
    if not condition:
        raise EngineError(f"The model is damaged: {reason}.")


def validate_array(
    array: NDArray[Any],
    name: str,
    dtype: DTypeLike,
    shape: tuple[int | range | None, ...],
    minimum: float = -MAX_MAGNITUDE,
    maximum: float = MAX_MAGNITUDE,
) -> None:
    """Check an array's type, shape and values. An item of `shape` is a length, a range of lengths, or None for any."""
    has_shape = array.ndim == len(shape) and all(map(_is_allowed_length, array.shape, shape, strict=True))
    validate_condition(has_shape and array.dtype == dtype, f"its {name} have the wrong shape or type")
    # NaN fails every comparison.
    is_in_range = not array.size or minimum <= array.min().item() <= array.max().item() <= maximum
    validate_condition(is_in_range, f"its {name} are out of range")


def _is_allowed_length(length: int, allowed: int | range | None) -> bool:
    if isinstance(allowed, range):
        return length in allowed
    return allowed is None or length == allowed
