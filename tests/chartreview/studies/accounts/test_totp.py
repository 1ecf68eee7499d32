"""The second factor: TOTP codes and recovery codes."""

import time

import pyotp
import pytest
from django.test import Client

from chartreview.studies.accounts.actions import set_password
from chartreview.studies.accounts.tokens import issue_token
from chartreview.studies.actions import set_second_factor_requirement
from chartreview.studies.models import AuditEvent, RecoveryCode
from tests.support.accounts import (
    create_member_with_password,
    enrol_second_factor,
    get_username,
    list_audit_actions,
    sign_in_with_password,
)


@pytest.fixture
def user(operator):
    return create_member_with_password(operator, "ann", "reviewer").user


@pytest.fixture
def admin_client(operator):
    create_member_with_password(operator, "ada", "admin")
    return sign_in_with_password("ada")


@pytest.fixture
def study_url(operator):
    return f"/studies/{operator.study.pk}/"


def submit_code(code):
    """Sign in with the password in a new client, and return the response to the code form."""
    return sign_in_with_password("ann").post("/sign-in/code/", {"code": code})


def is_code_accepted(code):
    return get_username(submit_code(code).client) == "ann"


def enable_second_factor(client):
    """Enrol through the page, and return the recovery codes."""
    secret = client.get("/two-step/").context["secret"]
    return client.post("/two-step/", {"code": pyotp.TOTP(secret).now()}).context["codes"]


def test_enrolment_rejects_a_wrong_code(user):
    assert "not the code" in sign_in_with_password("ann").post("/two-step/", {"code": "12345é"}).text


def test_enrolment_ends_the_other_sessions(user):
    client = sign_in_with_password("ann")
    other_client = sign_in_with_password("ann")
    enable_second_factor(client)
    assert (get_username(client), get_username(other_client)) == ("ann", "")


def test_ten_recovery_codes_are_shown_once_and_not_stored(user):
    client = sign_in_with_password("ann")
    codes = enable_second_factor(client)
    stored_text = repr([*RecoveryCode.objects.values(), *AuditEvent.objects.values(), *client.session.items()])
    assert len(set(codes)) == 10
    assert codes[0].replace("-", "") not in (stored_text + client.get("/two-step/").text).replace("-", "")


def test_a_password_alone_grants_no_access(user, study_url):
    enrol_second_factor(user)
    client = sign_in_with_password("ann")
    assert client.get(study_url).url.startswith("/sign-in/?next=")
    assert client.get("/api/studies/").status_code == 401


def test_an_expired_code_is_rejected(user):
    authenticator, _ = enrol_second_factor(user)
    assert not is_code_accepted(authenticator.at(time.time() - 120))


def test_a_totp_code_works_once(user):
    authenticator, _ = enrol_second_factor(user)
    code = authenticator.now()
    assert is_code_accepted(code)
    assert not is_code_accepted(code)


def test_a_recovery_code_works_once_in_either_case_and_is_audited(operator, user):
    _, codes = enrol_second_factor(user)
    assert is_code_accepted(codes[0].upper())
    assert not is_code_accepted(codes[0].upper())
    assert len(list_audit_actions(operator, "second_factor.recovery_code_used")) == 1


def test_signing_in_again_does_not_reset_the_limit_on_code_attempts(user):
    authenticator, _ = enrol_second_factor(user)
    for _ in range(5):
        assert "is wrong" in submit_code("guess").text
    assert "Too many wrong tries" in submit_code(authenticator.now()).text


def test_a_password_change_cancels_a_sign_in_that_awaits_its_code(user):
    authenticator, _ = enrol_second_factor(user)
    client = sign_in_with_password("ann")
    set_password(user=user, password="another altogether")
    client.post("/sign-in/code/", {"code": authenticator.now()})
    assert get_username(client) == ""


def test_disabling_the_second_factor_requires_a_current_code(user):
    client = sign_in_with_password("ann")
    old_codes = enable_second_factor(client)
    assert "is wrong" in client.post("/two-step/", {"code": "000", "off": ""}).text
    new_codes = client.post("/two-step/", {"code": old_codes[0]}).context["codes"]
    assert "is wrong" in client.post("/two-step/", {"code": old_codes[1], "off": ""}).text
    client.post("/two-step/", {"code": new_codes[0], "off": ""})
    assert get_username(sign_in_with_password("ann")) == "ann"


def test_an_admin_needs_a_second_factor_to_require_one(operator, admin_client, study_url):
    response = admin_client.post(f"{study_url}members/two-step/", {"required": ""}, follow=True)
    operator.study.refresh_from_db()
    assert "for yourself first" in response.text
    assert not operator.study.requires_second_factor

    enable_second_factor(admin_client)
    response = admin_client.post(f"/api{study_url}members/require-second-factor/", {"required": True})
    operator.study.refresh_from_db()
    assert response.status_code == 200
    assert operator.study.requires_second_factor


def test_a_study_that_requires_a_second_factor_rejects_a_session_without_one(operator, user, study_url):
    client = sign_in_with_password("ann")
    set_second_factor_requirement(actor=operator, required=True)
    assert "Trial requires this" in client.get(study_url, follow=True).text
    assert client.get(f"/api{study_url}notes/").status_code == 403
    enable_second_factor(client)
    assert client.get(study_url).status_code == 200


def test_a_study_that_requires_a_second_factor_rejects_a_token_created_without_one(operator, user, study_url):
    def get_api_status(key):
        return Client(headers={"Authorization": f"Token {key}"}).get(f"/api{study_url}notes/").status_code

    client = sign_in_with_password("ann")
    key_before_enrolment = client.post("/tokens/", {"name": "Early"}).context["key"]
    assert get_api_status(key_before_enrolment) == 200
    set_second_factor_requirement(actor=operator, required=True)
    enable_second_factor(client)
    key_after_enrolment = client.post("/tokens/", {"name": "Late"}).context["key"]
    assert get_api_status(key_before_enrolment) == 403
    assert get_api_status(key_after_enrolment) == 200
    assert get_api_status(issue_token(actor=operator, user=user)) == 200


def test_a_reset_by_an_admin_ends_the_session_and_requires_a_new_enrolment(operator, user, admin_client, study_url):
    client = sign_in_with_password("ann")
    enable_second_factor(client)
    enable_second_factor(admin_client)
    set_second_factor_requirement(actor=operator, required=True)
    admin_client.post(f"{study_url}members/{user.memberships.get().pk}/two-step/")
    assert get_username(client) == ""
    assert sign_in_with_password("ann").get(study_url).url.startswith("/two-step/")
