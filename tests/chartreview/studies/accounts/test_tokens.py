"""API tokens."""

import pytest
from django.test import Client

from chartreview.studies.models import AuditEvent, Token
from tests.support.studies import create_member


@pytest.fixture
def owner_client(operator, create_client):
    return create_client(create_member(operator, "ann", "rater"))


@pytest.fixture
def token_key(owner_client):
    return owner_client.post("/tokens/", {"name": "Weekly"}).context["key"]


def get_api_status(key):
    return Client(headers={"Authorization": f"Token {key}"}).get("/api/studies/").status_code


def test_a_key_is_neither_stored_nor_shown_again(owner_client, token_key):
    assert token_key not in repr([*Token.objects.values(), *AuditEvent.objects.values(), *owner_client.session.items()])
    assert token_key not in owner_client.get("/tokens/").text


def test_a_duplicate_token_name_is_rejected(owner_client, token_key):
    assert "You have a token with this name" in owner_client.post("/tokens/", {"name": "weekly"}).text


def test_using_a_token_records_the_date(token_key):
    assert get_api_status(token_key) == 200
    assert Token.objects.get().last_used_on


def test_another_user_can_neither_see_nor_revoke_a_token(operator, create_client, token_key):
    other_client = create_client(create_member(operator, "bob", "rater"))
    other_client.post("/tokens/revoke/", {"token": Token.objects.get().pk})
    assert "Weekly" not in other_client.get("/tokens/").text
    assert get_api_status(token_key) == 200


def test_a_revoked_token_is_rejected_and_both_changes_are_audited(owner_client, token_key):
    owner_client.post("/tokens/revoke/", {"token": Token.objects.get().pk})
    assert get_api_status(token_key) == 401
    assert AuditEvent.objects.filter(action__in=["token.created", "token.revoked"]).count() == 2


def test_an_invalid_token_is_audited_at_most_five_times(operator):
    assert {get_api_status("0000") for _ in range(8)} == {401}
    assert AuditEvent.objects.filter(action="account.sign_in_failed", via="api").count() == 5
