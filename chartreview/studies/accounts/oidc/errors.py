"""Names the cause of a failed OpenID Connect request. No message quotes free text from the provider or the URL."""

import re

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client.errors import InvalidIDTokenError, InvalidUserInfoError
from requests import exceptions

ERROR_CODE_PATTERN = re.compile(r"[a-z_]{1,40}")
CLAIM_PATTERN = re.compile(r"\b(iss|aud|azp|sub|exp|iat|nbf|nonce|auth_time|at_hash)\b")
CAUSES_BY_ERROR_CODE = {
    "access_denied": "You cancelled, or the provider does not allow you to use ChartReview.",
    "mismatching_state": "It began in another browser, or has expired. Try again.",
    "invalid_grant": "The provider rejected its one-time code, which may have expired. Try again.",
    "invalid_client": "The provider rejected this server’s credentials. "
    "Ask the operator to check CHARTREVIEW_OIDC_CLIENT_ID and CHARTREVIEW_OIDC_CLIENT_SECRET.",
    "mismatching_issuer": "The provider reports a different issuer. Ask the operator to check CHARTREVIEW_OIDC_ISSUER.",
    "expired_token": "The provider’s ID token has expired. Ask the operator to check this server’s clock.",
    "bad_signature": "The signature of the provider’s token is not valid. Tell the operator.",
}


def describe_failure(error: Exception) -> str:
    """Return a message for the user about an error from Authlib or requests."""
    if isinstance(error, AuthlibBaseError):
        return _describe_protocol_error(error)
    if isinstance(error, exceptions.SSLError):
        return (
            "This server cannot verify the provider’s TLS certificate. If a private certificate authority issued it, "
            "ask the operator to set CHARTREVIEW_OIDC_CA_FILE."
        )
    if isinstance(error, exceptions.ConnectionError | exceptions.Timeout):
        return "The provider does not answer. Try again later."
    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        return f"The provider answered with HTTP status {error.response.status_code}. Tell the operator."
    return "The provider’s answer is not valid OpenID Connect. Ask the operator to check CHARTREVIEW_OIDC_ISSUER."


def _describe_protocol_error(error: AuthlibBaseError) -> str:
    code = str(error.error)
    if code in CAUSES_BY_ERROR_CODE:
        return CAUSES_BY_ERROR_CODE[code]
    if isinstance(error, InvalidIDTokenError | InvalidUserInfoError):
        source = "ID token" if isinstance(error, InvalidIDTokenError) else "UserInfo response"
        if claim := CLAIM_PATTERN.search(error.description or ""):
            return f"The “{claim[1]}” claim of the provider’s {source} is missing or not valid. Tell the operator."
    if ERROR_CODE_PATTERN.fullmatch(code):
        return f"The error code is “{code}”. Tell the operator."
    return "The provider reported an unknown error. Tell the operator."
