"""The idle timeout of sessions. In the browser, static/js/accounts/idle-timeout.js warns and clears the page."""

import time
from typing import Any, NamedTuple

from django.conf import settings
from django.contrib.auth import SESSION_KEY, logout
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from chartreview.lib.web.middleware import RequestHandler
from chartreview.studies.audit.recorder import record_account_event
from chartreview.studies.ip_addresses import get_client_address
from chartreview.studies.models import User

STARTED_AT_SESSION_KEY = "began_at"
ACTIVE_AT_SESSION_KEY = "active_at"
ACTIVITY_INTERVAL_FRACTION = 1 / 15
"""Activity is stored once per this fraction of the timeout (a minute by default), so that few requests write."""
MAX_WARNING_SECONDS = 120


class IdleTimings(NamedTuple):
    """The durations that the page's script needs, in milliseconds."""

    remaining: int
    timeout: int
    warning_period: int
    report_interval: int


def session_timeout_middleware(get_response: RequestHandler) -> RequestHandler:
    """Return middleware that signs out an expired session, and records activity in any other."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        if SESSION_KEY in request.session:
            if get_remaining_seconds(request) <= 0:
                setattr(request, "timed_out", True)  # noqa: B010
                logout(request)
            elif _is_activity_stale(request) and _is_user_initiated(request):
                record_activity(request)
        return get_response(request)

    return handle_request


def get_remaining_seconds(request: HttpRequest) -> float:
    """Return the time until the session reaches its idle timeout or its maximum age, whichever comes first."""
    idle_deadline = request.session.get(ACTIVE_AT_SESSION_KEY, 0) + settings.IDLE_SECONDS
    age_deadline = request.session.get(STARTED_AT_SESSION_KEY, 0) + settings.SESSION_COOKIE_AGE
    return float(min(idle_deadline, age_deadline) - time.time())


def record_activity(request: HttpRequest, seconds_ago: float = 0) -> None:
    active_at = time.time() - seconds_ago
    if active_at > request.session[ACTIVE_AT_SESSION_KEY]:
        request.session[ACTIVE_AT_SESSION_KEY] = active_at


def get_idle_timings(request: HttpRequest) -> IdleTimings:
    remaining_seconds = get_remaining_seconds(request) if hasattr(request, "session") else 0
    return IdleTimings(
        remaining=round(1000 * remaining_seconds),
        timeout=round(1000 * settings.IDLE_SECONDS),
        warning_period=round(1000 * min(MAX_WARNING_SECONDS, settings.IDLE_SECONDS / 2)),
        report_interval=round(1000 * ACTIVITY_INTERVAL_FRACTION * settings.IDLE_SECONDS),
    )


def handle_sign_in(request: HttpRequest, user: User, **_: Any) -> None:
    now = time.time()
    request.session[STARTED_AT_SESSION_KEY] = now
    request.session[ACTIVE_AT_SESSION_KEY] = now
    request.session.clear_expired()
    record_account_event(user, "account.signed_in", ip_address=get_client_address(request))


def handle_sign_out(request: HttpRequest, user: User | None, **_: Any) -> None:
    if user:
        action = "account.timed_out" if hasattr(request, "timed_out") else "account.signed_out"
        record_account_event(user, action, ip_address=get_client_address(request))


def _is_activity_stale(request: HttpRequest) -> bool:
    idle_seconds: float = time.time() - request.session[ACTIVE_AT_SESSION_KEY]
    return idle_seconds > ACTIVITY_INTERVAL_FRACTION * settings.IDLE_SECONDS


def _is_user_initiated(request: HttpRequest) -> bool:
    """Return False for a request that a page sends by itself, such as a poll. `idle-timeout.js` reports input."""
    if request.path == reverse("activity"):
        return False
    if "Sec-Fetch-User" in request.headers:
        return True
    # A client that sends no fetch metadata is assumed to act for a user, unless it is htmx.
    return "Sec-Fetch-Mode" not in request.headers and "HX-Request" not in request.headers
