"""The first admin, and adding and removing members."""

import re

import pytest
from django.test import Client
from django.urls import reverse

from chartreview.lib.exceptions import UserError
from chartreview.studies.accounts.actions import get_setup_code
from chartreview.studies.accounts.tokens import issue_token
from chartreview.studies.actions import get_or_create_study_operator, set_roles
from chartreview.studies.models import Token, User
from tests.support.accounts import get_username
from tests.support.installation import PASSWORD
from tests.support.studies import create_member


def submit_setup_form(client, username, code):
    return client.post("/setup/", {"username": username, "password1": PASSWORD, "password2": PASSWORD, "code": code})


def test_an_installation_without_users_redirects_to_the_setup_page(transactional_db, client):
    assert client.get("/", follow=True).redirect_chain[-1][0] == "/setup/"


def test_only_the_setup_code_creates_the_first_admin_and_only_once(transactional_db, client):
    submit_setup_form(client, "wrong-code", "0" * 20)
    submit_setup_form(client, "ada", get_setup_code())
    submit_setup_form(Client(), "second-admin", get_setup_code())
    assert list(User.objects.values_list("username", "is_superuser")) == [("ada", True)]


def test_the_first_admin_can_adopt_a_study_that_a_command_created(operator, client):
    submit_setup_form(client, "ada", get_setup_code())
    response = client.post(reverse("adopt-study", args=[operator.study.pk]), follow=True)
    assert response.context["study"] == operator.study


def test_a_new_member_gets_an_invitation_that_sets_a_password_once(operator, create_client):
    admin_client = create_client(create_member(operator, "ada", "admin"))
    members_url = reverse("members", args=[operator.study.pk])
    response = admin_client.post(members_url, {"username": "Bo", "roles": ["rater"]}, follow=True)
    link = re.search(r"/invitation/[^\"]+", response.text)[0]

    invited_client = Client()
    invited_client.post(link, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert get_username(invited_client) == "Bo"
    assert "no longer works" in Client().get(link).text
    assert Client().post("/sign-in/", {"username": "bo", "password": PASSWORD}).status_code == 302


def test_a_study_keeps_its_last_admin(operator):
    admin = create_member(operator, "ada", "admin")
    with pytest.raises(UserError, match="needs an admin"):
        set_roles(actor=admin, user=admin.user, roles=[])


def test_removing_a_member_ends_their_access_by_page_and_token_at_once(operator, create_client):
    reviewer = create_member(operator, "bo", "reviewer")
    other_operator = get_or_create_study_operator("Other")
    create_member(other_operator, "bo", "rater")
    key = issue_token(actor=operator, user=reviewer.user)
    page_client = create_client(reviewer)
    api_client = Client(headers={"Authorization": f"Token {key}"})

    def get_status_codes():
        study_url = f"/studies/{operator.study.pk}/"
        return page_client.get(study_url).status_code, api_client.get(f"/api{study_url}notes/").status_code

    assert get_status_codes() == (200, 200)
    assert key not in Token.objects.get().digest
    set_roles(actor=operator, user=reviewer.user, roles=[])
    assert get_status_codes() == (404, 404)
    assert {"person": "bo", "roles": []} in operator.study.events.values_list("detail", flat=True)

    # Leaving the last study revokes the session and the token, so adding the user again restores neither.
    set_roles(actor=other_operator, user=reviewer.user, roles=[])
    create_member(operator, "bo", "reviewer")
    assert get_status_codes() == (302, 401)
