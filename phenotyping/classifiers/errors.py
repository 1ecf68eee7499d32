"""Conversion of the engine's errors into errors that are shown to the user."""

from collections.abc import Iterator
from contextlib import contextmanager

from chartreview.lib.exceptions import UserError
from phenotyping.engine.api import EngineError


@contextmanager
def convert_engine_errors() -> Iterator[None]:
    """Re-raise an `EngineError` as a `UserError` with the same message."""
    try:
        yield
    except EngineError as error:
        raise UserError(str(error)) from error
