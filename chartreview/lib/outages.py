"""Detection and reporting of temporary failures: a full disk or an unreachable database."""

import errno
import sys
from http import HTTPStatus

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

DISK_FULL_MESSAGE = "The server cannot write to its disk, which is probably full. Ask the operator to free some space."
DATABASE_UNAVAILABLE_MESSAGE = (
    "The database is not answering. Try again in a moment, and tell the operator if this goes on."
)
DISK_FULL_CODES = {
    errno.ENOSPC,
    errno.EDQUOT,
    errno.EFBIG,
    "SQLITE_FULL",
    "SQLITE_IOERR_WRITE",  # an exceeded quota
    "SQLITE_IOERR_SHMSIZE",  # no space for the index of the write-ahead log
    "53100",  # PostgreSQL's disk_full
}


def handle_server_error(request: HttpRequest) -> HttpResponse:
    """Respond with 503 to a temporary failure, and with 500 to any other. This is the project's `handler500`."""
    message = get_outage_message(sys.exception())
    if message is None:
        return defaults.server_error(request)
    headers = {"Retry-After": "5"}
    if "text/html" in request.headers.get("Accept", ""):
        # The request is not passed, because loading its user needs the database.
        content = render_to_string("503.html", {"message": message})
        return HttpResponse(content, status=HTTPStatus.SERVICE_UNAVAILABLE, headers=headers)
    return JsonResponse({"detail": message}, status=HTTPStatus.SERVICE_UNAVAILABLE, headers=headers)


def get_outage_message(error: BaseException | None) -> str | None:
    """Return the message for users if `error` is a temporary failure, and otherwise None."""
    if error is None:
        return None
    if is_disk_full(error):
        return DISK_FULL_MESSAGE
    # SQLite also raises OperationalError for an invalid query, with the code SQLITE_ERROR.
    if isinstance(error, OperationalError | InterfaceError) and "SQLITE_ERROR" not in _list_error_codes(error):
        return DATABASE_UNAVAILABLE_MESSAGE
    return None


def is_disk_full(error: BaseException) -> bool:
    return not DISK_FULL_CODES.isdisjoint(_list_error_codes(error))


def get_error_code(error: BaseException | None) -> int | str | None:
    """Return the code that the operating system, SQLite or PostgreSQL gave `error`, if any."""
    return getattr(error, "errno", None) or getattr(error, "sqlite_errorname", None) or getattr(error, "pgcode", None)


def _list_error_codes(error: BaseException) -> list[int | str | None]:
    """Return the codes of `error` and of its cause, since Django wraps the database driver's exceptions."""
    return [get_error_code(error), get_error_code(error.__cause__)]
