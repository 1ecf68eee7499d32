"""The OpenID Connect authorization code flow: requests to the provider, and validation of its claims."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from chartreview.lib.exceptions import UserError
from chartreview.settings.oidc import OIDCProvider

type Claims = Mapping[str, Any]
type TokenResponse = Mapping[str, Any]
"""The token endpoint's response. Authlib adds the ID token's validated claims under the key "userinfo"."""

MAX_AGE_SECONDS = 60
AUTH_TIME_LEEWAY_SECONDS = 240
"""For clock skew, and for a second factor or consent page that follows the provider's password page."""
INVITATION_ADVICE = "Ask an admin of your study for an invitation link."

logger = logging.getLogger(__name__)


def get_provider() -> OIDCProvider:
    assert settings.OIDC  # every view checks this first
    return settings.OIDC


def redirect_to_provider(request: HttpRequest) -> HttpResponse:
    """Return the authorization redirect.

    It forces a new login, or anyone at a timed-out screen could sign in again with one click.
    """
    callback_url = request.build_absolute_uri(reverse("provider-callback"))
    with _open_client() as client:
        response: HttpResponse = client.authorize_redirect(
            request, callback_url, prompt="login", max_age=MAX_AGE_SECONDS
        )
        return response


def fetch_token(request: HttpRequest) -> TokenResponse:
    """Exchange the authorization code of the callback `request` for tokens.

    Authlib validates the state, and the ID token's signature, issuer, audience, expiry and nonce.
    """
    with _open_client() as client:
        token: TokenResponse = client.authorize_access_token(request)
        _validate_auth_time(token["userinfo"])
        return token


def fetch_username(token: TokenResponse) -> str:
    """Return the username claim from the ID token or, if that is incomplete, from the UserInfo endpoint."""
    claim_name = get_provider().username_claim
    required_names = {claim_name, "email_verified"} if claim_name == "email" else {claim_name}
    claims = token["userinfo"]
    if not required_names.issubset(claims):
        with _open_client() as client:
            if "userinfo_endpoint" in client.load_server_metadata():
                # The two sources are not merged, since `email_verified` describes only the `email` beside it.
                claims = client.userinfo(token=token)
    username = claims.get(claim_name)
    if not isinstance(username, str):
        raise _report_failure(f"The provider sent no “{claim_name}” claim for you. {INVITATION_ADVICE}")
    if claim_name == "email":
        _validate_email_verified(claims)
    return username


def _validate_auth_time(claims: Claims) -> None:
    """Reject a token from a provider that ignored `prompt` and `max_age` and reused its own session."""
    auth_time = claims.get("auth_time")
    if auth_time is None:
        if get_provider().require_auth_time:
            raise _report_failure(
                "The provider did not say when you last signed in. "
                "Ask the operator to have it put the “auth_time” claim in its ID tokens."
            )
    elif not isinstance(auth_time, int | float) or time.time() - auth_time > MAX_AGE_SECONDS + AUTH_TIME_LEEWAY_SECONDS:
        raise _report_failure(
            "The provider reused an earlier sign-in (its “auth_time” claim is too old). Sign out there and try again."
        )


def _validate_email_verified(claims: Claims) -> None:
    email_verified = claims.get("email_verified")
    if email_verified is None:
        raise _report_failure(
            "The provider does not say whether your email address is verified (it sent no “email_verified” claim). "
            + INVITATION_ADVICE
        )
    if email_verified is not True and email_verified != "true":
        raise _report_failure(f"The provider has not verified your email address. {INVITATION_ADVICE}")


def _report_failure(cause: str, error: Exception | None = None) -> UserError:
    """Log `cause` for the operator, and return the error to show to the user."""
    logger.warning("An OpenID Connect sign-in failed: %s", cause, exc_info=error)
    return UserError(f"Signing in with {get_provider().name} did not succeed. {cause}")


@contextmanager
def _open_client() -> Iterator[Any]:
    """Yield the Authlib client, and convert its failures to `UserError`."""
    # Imported here, since Authlib is slow to load and most processes never need it.
    from authlib.common.errors import AuthlibBaseError
    from requests import RequestException

    from chartreview.studies.accounts.oidc.client import build_client
    from chartreview.studies.accounts.oidc.errors import describe_failure

    try:
        yield build_client(get_provider())
    # Authlib raises KeyError or RuntimeError for a response or discovery document that lacks a required member.
    except (AuthlibBaseError, RequestException, KeyError, RuntimeError) as error:
        raise _report_failure(describe_failure(error), error) from error
