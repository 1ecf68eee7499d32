"""The sign-in pages. The first factor is a password, a link or the provider, and any second factor follows it."""

import time

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render, resolve_url
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.csrf import csrf_failure

from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.studies.access import PROVIDER_SECOND_FACTOR_SESSION_KEY
from chartreview.studies.accounts import actions, totp
from chartreview.studies.accounts.forms import SecondFactorCodeForm, SignInForm
from chartreview.studies.ip_addresses import get_client_address
from chartreview.studies.models import User

PENDING_SIGN_IN_SESSION_KEY = "halfway"
"""Holds a sign-in that has passed its first factor and awaits the second."""
SECOND_FACTOR_TIMEOUT_SECONDS = 300


@login_not_required
def sign_in(request: HttpRequest) -> HttpResponse:
    if request.user.is_authenticated:
        return HttpResponseRedirect(get_next_url(request))
    if not User.objects.exists():
        return redirect("setup")
    form = SignInForm(**get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            if not actions.are_passwords_allowed():
                raise UserError("Passwords are turned off here.")
            user = actions.verify_password(ip_address=get_client_address(request), **form.cleaned_data)
            return complete_first_factor(request, user, get_next_url(request))
    return render(request, "chartreview/studies/accounts/sign_in.html", {"form": form})


def complete_first_factor(
    request: HttpRequest, user: User, next_url: str = "", *, provider_checked_second_factor: bool = False
) -> HttpResponse:
    """Sign `user` in and redirect to `next_url`, or first redirect to the code form if a second factor is due."""
    next_url = next_url or resolve_url(settings.LOGIN_REDIRECT_URL)
    if user.has_second_factor and not provider_checked_second_factor:
        request.session.flush()
        request.session[PENDING_SIGN_IN_SESSION_KEY] = {
            "user": user.pk,
            "hash": user.get_session_auth_hash(),  # so that a password change cancels this sign-in
            "until": time.time() + SECOND_FACTOR_TIMEOUT_SECONDS,
            "to": next_url,
        }
        return redirect("sign-in-code")
    login(request, user)
    if provider_checked_second_factor:
        request.session[PROVIDER_SECOND_FACTOR_SESSION_KEY] = True
    return HttpResponseRedirect(next_url)


@login_not_required
def verify_second_factor(request: HttpRequest) -> HttpResponse:
    pending_sign_in = request.session.get(PENDING_SIGN_IN_SESSION_KEY)
    if pending_sign_in is None:
        return redirect("sign-in")
    user = User.objects.get(pk=pending_sign_in["user"])
    if time.time() > pending_sign_in["until"] or pending_sign_in["hash"] != user.get_session_auth_hash():
        del request.session[PENDING_SIGN_IN_SESSION_KEY]
        messages.error(request, "That took too long. Sign in again.")
        return redirect("sign-in")
    form = SecondFactorCodeForm(**get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            totp.verify_code(user=user, code=form.cleaned_data["code"], ip_address=get_client_address(request))
            del request.session[PENDING_SIGN_IN_SESSION_KEY]
            login(request, user)
            return HttpResponseRedirect(pending_sign_in["to"])
    return render(request, "chartreview/studies/accounts/code.html", {"form": form})


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    """Redirect a stale sign-in form without using its input, and reject any other form as Django does.

    Signing in rotates the CSRF token, which invalidates a sign-in form in another tab.
    """
    if request.path not in (reverse("sign-in"), reverse("sign-in-code")):
        return csrf_failure(request, reason)
    if request.user.is_authenticated:
        messages.info(request, f"You are already signed in as {request.user.get_username()}.")
        return HttpResponseRedirect(get_next_url(request))
    messages.warning(request, "That sign-in page had expired. Sign in again, with cookies allowed for this site.")
    return redirect_to_login(get_next_url(request))


def get_next_url(request: HttpRequest) -> str:
    """Return the `next` parameter if it is a path on this site, and otherwise the default URL after sign-in."""
    next_url = request.GET.get("next", "")
    is_local_path = next_url.startswith("/") and url_has_allowed_host_and_scheme(next_url, allowed_hosts=None)
    return next_url if is_local_path else resolve_url(settings.LOGIN_REDIRECT_URL)
