"""The idle timeout and maximum age of sessions."""

import time

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chartreview.settings import security
from chartreview.studies.accounts import sessions
from tests.support.accounts import create_member_with_password, get_username, list_audit_actions, sign_in_with_password

USER_NAVIGATION_HEADERS = {"Sec-Fetch-Mode": "navigate", "Sec-Fetch-User": "?1"}
MILLISECONDS_PER_MINUTE = 60_000


class FakeClock:
    """A replacement for the `time` module that can be moved forward."""

    offset_seconds = 0

    def time(self):
        return time.time() + self.offset_seconds

    def advance(self, *, minutes):
        self.offset_seconds += 60 * minutes


@pytest.fixture
def user(operator):
    return create_member_with_password(operator, "ann", "rater").user


@pytest.fixture
def browser(user):
    return sign_in_with_password("ann")


@pytest.fixture
def clock(monkeypatch, settings):
    settings.IDLE_SECONDS = security.IDLE_SECONDS
    fake_clock = FakeClock()
    monkeypatch.setattr(sessions, "time", fake_clock)
    return fake_clock


def report_activity(browser, user_id, *, minutes_ago):
    """Return the minutes that the session has left."""
    data = {"user": user_id, "ago": minutes_ago * MILLISECONDS_PER_MINUTE}
    response = browser.post("/activity/", data, headers={"Sec-Fetch-Mode": "cors"})
    return round(response.json()["left"] / MILLISECONDS_PER_MINUTE)


def test_fifteen_idle_minutes_end_a_session_for_pages_and_the_api(operator, browser, clock):
    for _ in range(2):
        clock.advance(minutes=14.9)
        assert browser.get("/tokens/", headers=USER_NAVIGATION_HEADERS).status_code == 200
    clock.advance(minutes=15)
    assert browser.get("/api/studies/").status_code == 401
    assert browser.get("/tokens/").url == "/sign-in/?next=/tokens/"
    assert list_audit_actions(operator, "account.")[-2:] == ["account.signed_in", "account.timed_out"]


@pytest.mark.parametrize(
    "headers", [{"HX-Request": "true"}, {"Sec-Fetch-Mode": "cors"}, {"Sec-Fetch-Mode": "navigate"}]
)
def test_a_request_that_a_script_starts_is_not_activity(user, browser, clock, headers):
    clock.advance(minutes=10)
    assert browser.get("/tokens/", headers=headers).status_code == 200
    remaining_milliseconds = browser.post("/activity/", {"user": user.pk, "ago": ""}).json()["left"]
    assert remaining_milliseconds == pytest.approx(5 * MILLISECONDS_PER_MINUTE, abs=20_000)
    clock.advance(minutes=5)
    assert browser.get("/tokens/", headers=headers).status_code == 302


def test_the_timeout_runs_from_the_latest_reported_input(user, browser, clock):
    clock.advance(minutes=10)
    assert report_activity(browser, user.pk, minutes_ago=2) == 13
    assert report_activity(browser, user.pk, minutes_ago=9) == 13


def test_a_page_of_another_user_is_told_that_its_session_has_ended(user, browser, clock):
    assert report_activity(browser, user.pk + 1, minutes_ago=0) == 0


def test_reported_input_does_not_restore_an_expired_session(user, browser, clock):
    clock.advance(minutes=15)
    assert report_activity(browser, user.pk, minutes_ago=0) == 0
    assert get_username(browser) == ""


def test_an_active_session_ends_after_twelve_hours(browser, clock):
    status_codes = []
    for _ in range(52):
        clock.advance(minutes=14)
        status_codes.append(browser.get("/api/studies/").status_code)
    assert status_codes == [200] * 51 + [401]


def test_a_request_reads_the_session_and_the_account_and_writes_nothing(browser):
    with CaptureQueriesContext(connection) as queries:
        browser.get("/password/", headers=USER_NAVIGATION_HEADERS)
    assert [query["sql"].split()[0] for query in queries] == ["SELECT", "SELECT"]
