"""Invitation links, reset links and account recovery."""

import io
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db.models import F
from django.test import Client

from chartreview.lib.exceptions import UserError
from chartreview.studies.accounts.actions import needs_first_admin
from chartreview.studies.accounts.links import issue_link
from chartreview.studies.accounts.tokens import issue_token
from chartreview.studies.accounts.totp import reset_second_factor
from chartreview.studies.actions import get_or_create_study_operator, set_roles, set_second_factor_requirement
from chartreview.studies.models import Link
from tests.support.accounts import (
    NEW_PASSWORD,
    create_member_with_password,
    enrol_second_factor,
    get_username,
    sign_in_with_password,
)
from tests.support.studies import create_member

for_each_reset_action = pytest.mark.parametrize("reset_account", [issue_link, reset_second_factor])


@pytest.fixture
def admin(operator):
    return create_member_with_password(operator, "ada", "admin")


@pytest.fixture
def user(operator):
    return create_member_with_password(operator, "bo", "rater").user


def is_link_valid(link):
    return "no longer works" not in Client().get(link).text


def test_issuing_a_link_ends_no_session_and_stores_no_key(admin, user):
    signed_in_client = sign_in_with_password("bo")
    link = issue_link(actor=admin, user=user)
    key = link.split("/")[2]
    assert is_link_valid(link)
    assert get_username(signed_in_client) == "bo"
    assert key not in repr(list(Link.objects.values()))


def test_a_reset_link_works_once_and_revokes_the_old_password_sessions_and_tokens(operator, admin, user, client):
    earlier_client = sign_in_with_password("bo")
    issue_token(actor=operator, user=user)
    link = issue_link(actor=admin, user=user)
    client.post(link, NEW_PASSWORD)
    assert get_username(client) == "bo"
    assert get_username(earlier_client) == ""
    assert get_username(sign_in_with_password("bo")) == ""
    assert get_username(sign_in_with_password("bo", NEW_PASSWORD["new_password1"])) == "bo"
    assert not user.tokens.exists()
    assert not is_link_valid(link)


def test_a_new_link_replaces_the_previous_one(admin, user):
    previous_link = issue_link(actor=admin, user=user)
    new_link = issue_link(actor=admin, user=user)
    assert not is_link_valid(previous_link)
    assert is_link_valid(new_link)


def test_a_reset_link_expires_after_a_day_and_an_invitation_does_not(operator, admin, user):
    reset_link = issue_link(actor=admin, user=user)
    invitation_link = issue_link(actor=admin, user=create_member(operator, "cy", "rater").user)
    Link.objects.update(expires_at=F("expires_at") - timedelta(hours=25))
    assert not is_link_valid(reset_link)
    assert is_link_valid(invitation_link)


@for_each_reset_action
@pytest.mark.parametrize("other_roles", [["rater"], []], ids=["member", "former member"])
def test_an_admin_cannot_reset_a_member_of_a_study_that_they_do_not_administer(admin, user, other_roles, reset_account):
    set_roles(actor=get_or_create_study_operator("Other"), user=user, roles=other_roles)
    with pytest.raises(UserError):
        reset_account(actor=admin, user=user)


@for_each_reset_action
def test_an_admin_cannot_reset_a_superuser(admin, user, reset_account):
    user.is_superuser = True
    with pytest.raises(UserError):
        reset_account(actor=admin, user=user)


@for_each_reset_action
def test_an_admin_cannot_reset_their_own_account(admin, reset_account):
    with pytest.raises(UserError):
        reset_account(actor=admin, user=admin.user)


def test_an_admin_cannot_issue_a_link_for_a_user_who_was_invited_to_another_study(admin):
    invited_user = create_member(get_or_create_study_operator("Other"), "cy", "admin").user
    create_member(admin, "cy", "rater")
    with pytest.raises(UserError):
        issue_link(actor=admin, user=invited_user)


def test_a_link_is_invalid_while_its_user_is_in_a_study_that_its_issuer_does_not_administer(admin, user):
    link = issue_link(actor=admin, user=user)
    other_operator = get_or_create_study_operator("Other")
    create_member(other_operator, "bo", "admin")
    assert not is_link_valid(link)
    create_member(other_operator, "ada", "admin")
    assert is_link_valid(link)


def test_an_admin_without_a_second_factor_cannot_reset_a_member_of_a_study_that_requires_one(admin, user):
    other_operator = get_or_create_study_operator("Strict")
    create_member(other_operator, "ada", "admin")
    create_member(other_operator, "bo", "rater")
    set_second_factor_requirement(actor=other_operator, required=True)
    assert is_link_valid(issue_link(actor=admin, user=user))
    with pytest.raises(UserError):
        issue_link(actor=replace(admin, passed_second_factor=False), user=user)


def test_a_reset_link_does_not_bypass_the_second_factor(admin, user, client):
    enrol_second_factor(user)
    assert client.post(issue_link(actor=admin, user=user), NEW_PASSWORD).url == "/sign-in/code/"
    assert get_username(client) == ""


def test_the_operator_recovers_a_locked_out_admin_and_that_is_audited(operator, admin, client):
    enrol_second_factor(admin.user)
    issue_token(actor=operator, user=admin.user)
    for _ in range(5):
        sign_in_with_password("ada", "wrong")
    stdout = io.StringIO()
    call_command("recover_account", "ADA", "--url=https://charts.example/", stdout=stdout)
    assert not needs_first_admin()
    assert get_username(sign_in_with_password("ada")) == ""

    client.post(stdout.getvalue().strip().removeprefix("https://charts.example"), NEW_PASSWORD)
    assert get_username(client) == "ada"
    assert not admin.user.tokens.exists()
    event = operator.study.events.get(action="account.recovered")
    assert (event.user, event.via, event.detail["person"]) == (None, "command", "ada")
