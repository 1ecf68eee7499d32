"""Rate limits on password attempts."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.test import Client

from chartreview.studies.models import Attempt, AuditEvent
from tests.support.accounts import (
    NEW_PASSWORD,
    create_member_with_password,
    get_username,
    list_audit_actions,
    sign_in_with_password,
)
from tests.support.installation import PASSWORD

THROTTLED_MESSAGE = "Too many wrong tries"


@pytest.fixture(autouse=True)
def user(operator):
    return create_member_with_password(operator, "ann", "rater").user


def submit_credentials(username, password=PASSWORD, ip_address="127.0.0.1"):
    """Return the HTML of the response to the sign-in form."""
    return Client(REMOTE_ADDR=ip_address).post("/sign-in/", {"username": username, "password": password}).text


def test_five_wrong_passwords_block_only_that_address_for_fifteen_minutes(operator):
    for username in ("ann", "ANN", "Ann", "ａｎｎ", "ann "):
        assert "is wrong" in submit_credentials(username, "guess")
    assert THROTTLED_MESSAGE in submit_credentials("ann")
    assert get_username(sign_in_with_password("ann", ip_address="192.0.2.7")) == "ann"
    assert THROTTLED_MESSAGE in submit_credentials("ann")
    Attempt.objects.update(at=F("at") - timedelta(minutes=15))
    assert get_username(sign_in_with_password("ann")) == "ann"
    assert list_audit_actions(operator, "account.")[-8:-2] == [*["account.sign_in_failed"] * 5, "account.locked_out"]


def test_an_unknown_username_is_throttled_alike_and_never_stored():
    pages = [submit_credentials("my-secret-phrase", "guess") for _ in range(6)]
    assert [THROTTLED_MESSAGE in page for page in pages] == [False] * 5 + [True]
    assert "my-secret" not in repr([*Attempt.objects.values(), *AuditEvent.objects.values()])


def test_the_addresses_of_one_ipv6_network_share_a_limit():
    for index in range(5):
        submit_credentials("ann", "guess", f"2001:db8::{index}")
    assert THROTTLED_MESSAGE in submit_credentials("ann", ip_address="2001:db8::ffff")


def test_twenty_wrong_passwords_block_an_account_for_every_address():
    for index in range(20):
        submit_credentials("ann", "guess", f"192.0.2.{index}")
    assert THROTTLED_MESSAGE in submit_credentials("ann", ip_address="192.0.2.200")


def test_concurrent_attempts_do_not_exceed_the_limit(operator):
    def submit_wrong_password(index):
        submit_credentials("ann", f"guess {index}")
        connection.close()

    with ThreadPoolExecutor(6) as executor:
        list(executor.map(submit_wrong_password, range(18)))
    assert 0 < len(list_audit_actions(operator, "account.sign_in_failed")) <= 5


def test_the_current_password_on_the_change_form_is_throttled():
    client = sign_in_with_password("ann")
    for _ in range(5):
        client.post("/password/", {"password": "guess", **NEW_PASSWORD})
    assert THROTTLED_MESSAGE in client.post("/password/", {"password": PASSWORD, **NEW_PASSWORD}).text
