"""OpenID Connect sign-in, against a test provider on the loopback interface."""

import json
import time
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from chartreview.settings.oidc import OIDCProvider
from chartreview.studies.accounts.actions import needs_first_admin
from chartreview.studies.accounts.links import issue_link
from chartreview.studies.accounts.tokens import issue_token
from chartreview.studies.actions import set_second_factor_requirement
from chartreview.studies.models import AuditEvent, User
from tests.support.accounts import (
    NEW_PASSWORD,
    create_member_with_password,
    enrol_second_factor,
    get_username,
    sign_in_with_password,
)
from tests.support.certificates import create_localhost_certificate
from tests.support.installation import PASSWORD
from tests.support.oidc import CLIENT_ID, CLIENT_SECRET, start_oidc_provider
from tests.support.servers import find_free_port
from tests.support.studies import create_member

START_URL = "/sign-in/provider/"


@pytest.fixture(scope="module")
def issuer():
    with start_oidc_provider() as url:
        yield url


@pytest.fixture(autouse=True)
def configure_provider(settings, issuer, operator):
    """Configure the test provider, and return a function that does so again with other options."""

    def set_provider(**options):
        settings.OIDC = replace(OIDCProvider(issuer, CLIENT_ID, CLIENT_SECRET, name="St Elsewhere"), **options)

    set_provider()
    return set_provider


@pytest.fixture
def unconnected_user(operator):
    return create_member(operator, "ann", "rater").user


@pytest.fixture
def connected_user(operator):
    """The admin ann, who has redeemed an invitation as the provider's subject u-17."""
    user = create_member(operator, "ann", "admin").user
    assert get_signed_in_username("u-17", get_invitation_start_url(operator, user)) == "ann"
    user.refresh_from_db()
    return user


def get_invitation_start_url(operator, user):
    return issue_link(actor=operator, user=user) + "provider/"


def authorize(authorization_url, **claims):
    """Sign in at the provider with `claims`, or deny access if there are none. Return the callback URL."""
    return requests.post(authorization_url, json.dumps(claims or None), allow_redirects=False).headers["Location"]


def run_sign_in_flow(subject, start_url=START_URL, client=None, **claims):
    """Return the response at the end of the flow, whose `client` attribute holds the session."""
    client = client or Client()
    return client.get(authorize(client.get(start_url).url, sub=subject, **claims), follow=True)


def get_signed_in_username(subject, start_url=START_URL, client=None, **claims):
    return get_username(run_sign_in_flow(subject, start_url, client, **claims).client)


def get_final_url(response):
    return response.redirect_chain[-1][0]


def test_an_admin_who_is_connected_to_the_provider_counts_as_the_first_admin(connected_user):
    assert not needs_first_admin()


def test_a_connected_user_signs_in_and_reaches_the_next_url(connected_user):
    response = run_sign_in_flow("u-17", f"{START_URL}?next=/tokens/")
    assert (get_username(response.client), get_final_url(response)) == ("ann", "/tokens/")


def test_an_unknown_subject_gets_no_account_and_is_audited(connected_user):
    response = run_sign_in_flow("ann")
    assert (get_username(response.client), User.objects.count()) == ("", 1)
    assert "no account here yet" in response.text
    assert AuditEvent.objects.filter(action="account.sign_in_failed").count() == 1


def test_the_authorization_request_forces_a_login_and_uses_pkce(client):
    query = parse_qs(urlsplit(client.get(START_URL).url).query)
    assert (query["prompt"], query["max_age"], query["code_challenge_method"]) == (["login"], ["60"], ["S256"])


def test_a_callback_is_rejected_in_another_browser(connected_user):
    authorization_url = Client().get(START_URL).url
    other_client = Client()
    other_client.get(START_URL)
    assert "did not succeed" in other_client.get(authorize(authorization_url, sub="u-17"), follow=True).text
    assert get_username(other_client) == ""


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"forged": True}, "signature"),
        ({"aud": "another"}, "“aud” claim"),
        ({"iss": "https://another.example"}, "“iss” claim"),
        ({"nonce": "old"}, "“nonce” claim"),
        ({"exp": 1}, "has expired"),
    ],
)
def test_an_invalid_id_token_is_rejected_and_its_cause_is_shown_and_logged(connected_user, caplog, claims, cause):
    response = run_sign_in_flow("u-17", **claims)
    assert get_username(response.client) == ""
    assert "did not succeed" in response.text
    assert cause in response.text
    assert any(cause in message for message in caplog.messages)


def test_denied_access_is_reported(unconnected_user, client):
    assert "did not succeed" in client.get(authorize(client.get(START_URL).url), follow=True).text


def test_an_unreachable_provider_is_reported(unconnected_user, configure_provider, client):
    configure_provider(issuer=f"http://127.0.0.1:{find_free_port()}")
    assert "does not answer" in client.get(START_URL, follow=True).text


def test_an_abandoned_invitation_is_not_redeemed_by_a_later_sign_in(operator, unconnected_user, client):
    client.get(get_invitation_start_url(operator, unconnected_user))
    assert get_signed_in_username("u-18", client=client) == ""


def test_a_subject_cannot_connect_a_second_account_and_the_link_stays_valid(operator, connected_user):
    start_url = get_invitation_start_url(operator, create_member(operator, "bob", "rater").user)
    assert "connected to another account" in run_sign_in_flow("u-17", start_url).text
    assert get_signed_in_username("u-18", start_url) == "bob"


def test_connecting_an_account_requires_its_password_and_then_removes_it(operator):
    create_member_with_password(operator, "ann", "rater")
    client = sign_in_with_password("ann")
    run_sign_in_flow("u-19", client=client)
    assert get_signed_in_username("u-19") == ""

    client.post("/connect/", {"password": PASSWORD})
    assert get_signed_in_username("u-19", client=client) == "ann"
    assert get_signed_in_username("u-19") == "ann"
    assert get_username(sign_in_with_password("ann")) == ""


def test_the_username_claim_connects_only_an_unused_account(operator, configure_provider):
    def sign_in_by_email(subject, email, *, email_verified=True):
        return get_signed_in_username(subject, email=email, email_verified=email_verified)

    configure_provider(username_claim="email")
    create_member(operator, "new@example.org", "rater")
    create_member_with_password(operator, "old@example.org", "rater")
    issue_token(actor=operator, user=create_member(operator, "script@example.org", "admin").user)
    assert sign_in_by_email("a", "new@example.org", email_verified=False) == ""
    assert sign_in_by_email("b", "old@example.org") == ""
    assert sign_in_by_email("c", "script@example.org") == ""
    assert sign_in_by_email("d", "New@example.org") == "new@example.org"
    assert sign_in_by_email("d", "renamed@example.org") == "new@example.org"
    assert sign_in_by_email("e", "new@example.org") == ""


def test_the_provider_replaces_the_second_factor_only_when_configured(operator, connected_user, configure_provider):
    study_url = f"/studies/{operator.study.pk}/"
    set_second_factor_requirement(actor=operator, required=True)
    assert run_sign_in_flow("u-17").client.get(study_url).status_code == 302
    configure_provider(checks_second_factor=True)
    assert run_sign_in_flow("u-17").client.get(study_url).status_code == 200


def test_a_user_with_a_second_factor_is_asked_for_a_code_after_the_provider(connected_user):
    enrol_second_factor(connected_user)
    assert get_final_url(run_sign_in_flow("u-17")) == "/sign-in/code/"


def test_the_operator_can_disable_passwords(operator, configure_provider, client):
    user = create_member_with_password(operator, "ann", "rater").user
    configure_provider(only=True)
    client.post(issue_link(actor=operator, user=user), NEW_PASSWORD)
    assert get_username(client) == ""
    assert get_username(sign_in_with_password("ann")) == ""
    assert 'type="password"' not in client.get("/sign-in/").text


def test_a_provider_without_https_is_rejected():
    with pytest.raises(ImproperlyConfigured, match="https"):
        OIDCProvider("http://sso.example", "chartreview", "secret")


@pytest.mark.parametrize("require_auth_time", [True, False])
def test_an_auth_time_eight_hours_old_is_rejected(connected_user, configure_provider, require_auth_time):
    configure_provider(require_auth_time=require_auth_time)
    response = run_sign_in_flow("u-17", auth_time=int(time.time()) - 8 * 3600)
    assert get_username(response.client) == ""
    assert "reused an earlier sign-in" in response.text


def test_a_missing_auth_time_is_rejected_unless_the_operator_allows_it(connected_user, configure_provider):
    assert "did not say when you last signed in" in run_sign_in_flow("u-17", auth_time=None).text
    configure_provider(require_auth_time=False)
    assert get_signed_in_username("u-17", auth_time=None) == "ann"


@pytest.mark.parametrize("id_token_claims", [{"email": "ann@example.org"}, {}])
def test_userinfo_supplies_the_claims_that_the_id_token_lacks(operator, configure_provider, id_token_claims):
    configure_provider(username_claim="email")
    create_member(operator, "ann@example.org", "rater")
    userinfo = {"email": "ann@example.org", "email_verified": True}
    assert get_signed_in_username("u-17", userinfo=userinfo, **id_token_claims) == "ann@example.org"


@pytest.mark.parametrize(
    ("userinfo", "cause"),
    [
        ({"email": "ann@example.org", "email_verified": False}, "has not verified your email address"),
        ({"email": "ann@example.org", "email_verified": "false"}, "has not verified your email address"),
        ({"email": "ann@example.org"}, "sent no “email_verified” claim"),
        ({"email_verified": True}, "sent no “email” claim"),
        ({"email": "other@example.org", "email_verified": True}, "no account here yet"),
        ({"email": "ann@example.org", "email_verified": True, "sub": "other"}, "“sub” claim"),
    ],
)
def test_an_email_that_userinfo_does_not_verify_is_rejected(operator, configure_provider, userinfo, cause):
    configure_provider(username_claim="email")
    create_member(operator, "ann@example.org", "rater")
    response = run_sign_in_flow("u-17", email="ann@example.org", userinfo=userinfo)
    assert get_username(response.client) == ""
    assert cause in response.text


def test_a_username_claim_that_matches_only_after_case_folding_connects_no_account(operator, configure_provider):
    configure_provider(username_claim="preferred_username")
    create_member(operator, "strasse", "rater")
    assert get_signed_in_username("u-17", preferred_username="straße") == ""


def test_a_wrong_client_secret_is_reported_by_its_setting(unconnected_user, configure_provider):
    configure_provider(client_secret="wrong")
    assert "CHARTREVIEW_OIDC_CLIENT_SECRET" in run_sign_in_flow("u-17").text


def test_a_failed_sign_in_keeps_the_next_url(unconnected_user):
    assert get_final_url(run_sign_in_flow("u-17", f"{START_URL}?next=/tokens/")) == "/sign-in/?next=/tokens/"


def test_a_private_certificate_authority_is_trusted_only_when_configured(
    operator, configure_provider, client, tmp_path, monkeypatch
):
    create_member(operator, "ann@example.org", "rater")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", requests.certs.where())
    certificate, key = create_localhost_certificate(tmp_path)
    with start_oidc_provider((certificate, key)) as issuer:
        configure_provider(issuer=issuer)
        assert "CHARTREVIEW_OIDC_CA_FILE" in client.get(START_URL, follow=True).text
        configure_provider(issuer=issuer, ca_file=str(certificate), username_claim="email")
        claims = {"sub": "u-17", "userinfo": {"email": "ann@example.org", "email_verified": True}}
        response = requests.post(client.get(START_URL).url, json=claims, allow_redirects=False, verify=certificate)
        client.get(response.headers["Location"])
    assert get_username(client) == "ann@example.org"


def test_an_unreadable_ca_file_is_rejected_at_startup(configure_provider, tmp_path):
    with pytest.raises(ImproperlyConfigured, match="CHARTREVIEW_OIDC_CA_FILE"):
        configure_provider(ca_file=str(tmp_path / "missing.pem"))


def test_sign_ins_that_began_in_two_tabs_each_reach_their_own_next_url(connected_user, client):
    next_urls = ["/tokens/", "/studies/"]
    authorization_urls = [client.get(START_URL, {"next": url}).url for url in next_urls]
    assert [client.get(authorize(url, sub="u-17")).url for url in authorization_urls] == next_urls
