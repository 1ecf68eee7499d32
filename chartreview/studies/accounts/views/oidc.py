"""The views that redirect to the OpenID Connect provider and handle its callback."""

import time
from urllib.parse import parse_qs, urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.studies.accounts import links, throttle
from chartreview.studies.accounts.actions import verify_password
from chartreview.studies.accounts.forms import CurrentPasswordForm
from chartreview.studies.accounts.hashing import hash_key
from chartreview.studies.accounts.oidc import actions, flow
from chartreview.studies.accounts.views.sign_in import complete_first_factor, get_next_url
from chartreview.studies.ip_addresses import get_client_address
from chartreview.studies.shortcuts import get_signed_in_user

CONNECTION_DEADLINE_SESSION_KEY = "may_connect_until"
CONNECTION_TIMEOUT_SECONDS = 600
PENDING_SIGN_INS_SESSION_KEY = "pending_sign_ins"
"""Holds each unfinished sign-in's link digest and next URL, by OAuth state. Each tab may have one."""
MAX_PENDING_SIGN_INS = 5


@login_not_required
def start_sign_in(request: HttpRequest, key: str = "") -> HttpResponse:
    """Redirect to the provider. `key` is that of the invitation or reset link, if the user came from one.

    It accepts GET, since the content security policy lets no form submission lead to another site.
    """
    if not settings.OIDC:
        return redirect("sign-in")
    try:
        response = flow.redirect_to_provider(request)
    except UserError as error:
        messages.error(request, str(error))
        return redirect_to_login(get_next_url(request))
    state = parse_qs(urlsplit(response["Location"]).query)["state"][0]
    pending_sign_ins = request.session.get(PENDING_SIGN_INS_SESSION_KEY, {})
    pending_sign_ins[state] = {"link": hash_key(key) if key else "", "to": get_next_url(request)}
    latest_sign_ins = list(pending_sign_ins.items())[-MAX_PENDING_SIGN_INS:]
    request.session[PENDING_SIGN_INS_SESSION_KEY] = dict(latest_sign_ins)
    return response


@login_not_required
def handle_callback(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC:
        return redirect("sign-in")
    pending_sign_ins = request.session.get(PENDING_SIGN_INS_SESSION_KEY, {})
    sign_in = pending_sign_ins.pop(request.GET.get("state"), None)
    if sign_in is None:
        if not request.user.is_authenticated:
            messages.error(request, "Signing in did not succeed: it began in another browser, or has expired.")
        return redirect("sign-in")
    request.session[PENDING_SIGN_INS_SESSION_KEY] = pending_sign_ins
    link_digest = sign_in["link"]
    next_url = sign_in["to"]
    try:
        return _complete_sign_in(request, link_digest, next_url)
    except UserError as error:
        throttle.record_failure(throttle.PROVIDER_LIMITS, ip_address=get_client_address(request))
        messages.error(request, str(error))
        if link_digest and links.find_valid_link(link_digest):
            messages.info(request, "Your invitation link still works. Open it again to retry.")
        return redirect_to_login(next_url)


def confirm_connection(request: HttpRequest) -> HttpResponse:
    """Verify the password before the account is connected, or anyone at an unlocked screen could take it over."""
    if not settings.OIDC:
        return redirect("studies")
    form = CurrentPasswordForm(**get_form_kwargs(request))
    is_confirmed = False
    if form.is_valid():
        with catch_user_errors(form):
            username = get_signed_in_user(request).username
            verify_password(username=username, ip_address=get_client_address(request), **form.cleaned_data)
            request.session[CONNECTION_DEADLINE_SESSION_KEY] = time.time() + CONNECTION_TIMEOUT_SECONDS
            is_confirmed = True
    return render(request, "chartreview/studies/accounts/connect.html", {"form": form, "is_confirmed": is_confirmed})


def _complete_sign_in(request: HttpRequest, link_digest: str, next_url: str) -> HttpResponse:
    """Use the provider's identity to redeem a link, to connect the signed-in account, or else to sign in."""
    token = flow.fetch_token(request)
    claims = token["userinfo"]
    if link_digest:
        link = links.find_valid_link(link_digest)
        if link is None:
            raise UserError(links.INVALID_LINK_MESSAGE)
        user = actions.connect_account_by_link(link=link, claims=claims, ip_address=get_client_address(request))
    elif request.session.pop(CONNECTION_DEADLINE_SESSION_KEY, 0) > time.time() and request.user.is_authenticated:
        return _connect_signed_in_user(request, claims)
    else:
        user = actions.resolve_account(token=token)
    checks_second_factor = flow.get_provider().checks_second_factor
    return complete_first_factor(request, user, next_url, provider_checked_second_factor=checks_second_factor)


def _connect_signed_in_user(request: HttpRequest, claims: flow.Claims) -> HttpResponse:
    user = get_signed_in_user(request)
    actions.connect_account(user=user, claims=claims)
    update_session_auth_hash(request, user)
    messages.success(request, f"From now on, sign in with {flow.get_provider().name}.")
    return redirect("studies")
