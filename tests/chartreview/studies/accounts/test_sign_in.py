"""Signing in with a password."""

import pytest

from tests.support.accounts import NEW_PASSWORD, create_member_with_password, get_username, sign_in_with_password
from tests.support.installation import PASSWORD


@pytest.fixture(autouse=True)
def user(operator):
    return create_member_with_password(operator, "ann", "rater").user


def get_audited_address(operator, forwarded_for):
    sign_in_with_password("ann", **{"X-Forwarded-For": forwarded_for})
    return operator.study.events.get(action="account.signed_in").address


@pytest.mark.parametrize(("is_behind_proxy", "expected_address"), [(False, "127.0.0.1"), (True, "192.0.2.9")])
def test_only_the_address_that_a_proxy_appends_is_trusted(operator, settings, is_behind_proxy, expected_address):
    settings.BEHIND_TLS_PROXY = is_behind_proxy
    assert get_audited_address(operator, "198.51.100.1, 192.0.2.9") == expected_address


@pytest.mark.parametrize(
    ("header", "expected_address"),
    [
        ("192.0.2.8:51234", "192.0.2.8"),
        ("198.51.100.1:80, 192.0.2.8:51234", "192.0.2.8"),
        ("[2001:db8::8]:51234", "2001:db8::8"),
        ("[2001:db8::8]", "2001:db8::8"),
        ("2001:db8::8:443", "2001:db8::8:443"),
        ("[::ffff:192.0.2.8]:51234", "192.0.2.8"),
        ("unknown", ""),
    ],
)
def test_the_audited_address_omits_a_forwarded_port(operator, settings, header, expected_address):
    settings.BEHIND_TLS_PROXY = True
    assert get_audited_address(operator, header) == expected_address


def test_changing_the_password_ends_only_the_other_sessions():
    client = sign_in_with_password("ann")
    other_client = sign_in_with_password("ann")
    client.post("/password/", {"password": PASSWORD, **NEW_PASSWORD})
    assert (get_username(client), get_username(other_client)) == ("ann", "")


@pytest.mark.parametrize("next_url", ["https://elsewhere.example/", "//elsewhere.example", "/\\elsewhere.example", "x"])
def test_a_next_url_that_is_not_a_local_path_is_ignored(client, next_url):
    response = client.post("/sign-in/", {"username": "ann", "password": PASSWORD}, query_params={"next": next_url})
    assert response.url == "/"
