"""JSON logging that records what happened and where, without note text, identifiers or search terms."""

import json
import logging
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

from chartreview.lib.outages import get_error_code

PROJECT_PACKAGES = ("chartreview", "annotations", "phenotyping", "notelayout")
PARAMETERIZED_LIBRARIES = ("celery", "django", "kombu", "uvicorn")
"""Libraries whose message is a constant if the record has arguments. Any other message may already contain data."""
REDACTED = "[withheld]"
MAX_CHAINED_EXCEPTIONS = 10

logger = logging.getLogger(__name__)


class RedactingFormatter(logging.Formatter):
    """Formats a record as one line of JSON.

    It omits exception messages, request URLs and the arguments of library messages, since each may contain patient
    data.
    """

    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, object] = {
            "at": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname,
            "logger": record.name,
            "message": _redact_message(record),
            "place": f"{record.pathname}:{record.lineno}",
            "process": record.process,
        }
        request = getattr(record, "request", None)
        if resolver_match := getattr(request, "resolver_match", None):
            entry["route"] = resolver_match.route
        if status_code := getattr(record, "status_code", None):
            entry["status"] = status_code
        if record.exc_info and record.exc_info[1]:
            entry["exceptions"] = list(_describe_exception_chain(record.exc_info[1]))
        return json.dumps(entry)


class RedactingHandler(logging.StreamHandler):  # type: ignore[type-arg]
    """Writes records to standard error, and never falls back to printing their arguments."""

    def filter(self, record: logging.LogRecord) -> bool:
        """Drop the 503 responses of /healthz, which Django would log at every poll while the worker starts."""
        request = getattr(record, "request", None)
        is_health_check = getattr(request, "path", "") == "/healthz"
        is_unavailable = getattr(record, "status_code", None) == HTTPStatus.SERVICE_UNAVAILABLE
        return not (is_health_check and is_unavailable)

    def handleError(self, record: logging.LogRecord) -> None:  # noqa: N802
        """Emit a record that cannot be formatted without its arguments, which the base class would print."""
        if record.args:
            self.emit(logging.makeLogRecord(record.__dict__ | {"args": None}))


def install_exception_hooks() -> None:
    """Send uncaught exceptions and warnings to the log, because Python would print their messages unredacted."""

    def log_exception(error: BaseException | None) -> None:
        if not isinstance(error, SystemExit):
            logger.critical("Something unexpected went wrong.", exc_info=error)

    def log_hook_arguments(arguments: Any) -> None:
        log_exception(arguments.exc_value)

    def log_warning(message: object, category: type[Warning], filename: str, line_number: int, *_: object) -> None:
        logger.warning("%s from %s:%s", category.__name__, filename, line_number)

    sys.excepthook = lambda _type, error, _traceback: log_exception(error)
    sys.unraisablehook = log_hook_arguments
    threading.excepthook = log_hook_arguments
    warnings.showwarning = log_warning  # type: ignore[assignment]


def _redact_message(record: logging.LogRecord) -> str:
    package = record.name.partition(".")[0]
    is_project_record = package in PROJECT_PACKAGES
    is_constant = is_project_record or (package in PARAMETERIZED_LIBRARIES and bool(record.args))
    if not is_constant or not isinstance(record.msg, str):
        return REDACTED

    def redact_argument(value: object) -> object:
        if isinstance(value, BaseException):
            return type(value).__name__
        return value if is_project_record or isinstance(value, int | float) else REDACTED

    if not record.args:
        return record.msg
    if isinstance(record.args, Mapping):
        return record.msg % {name: redact_argument(value) for name, value in record.args.items()}
    return record.msg % tuple(redact_argument(value) for value in record.args)


def _describe_exception_chain(error: BaseException | None) -> Iterator[dict[str, object]]:
    """Yield the type, error code and stack frames of `error`, and then those of its causes."""
    for _ in range(MAX_CHAINED_EXCEPTIONS):
        if error is None:
            return
        code = get_error_code(error)
        frames = traceback.walk_tb(error.__traceback__)
        yield {
            "type": type(error).__name__,
            "code": str(code) if code else None,
            "frames": [f"{frame.f_code.co_filename}:{line} {frame.f_code.co_name}" for frame, line in frames],
        }
        error = error.__cause__ or error.__context__
