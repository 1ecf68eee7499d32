"""The page on which users enable and manage their own second factor."""

from typing import Any

from django.contrib import messages
from django.contrib.auth import update_session_auth_hash
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.studies.access import get_memberships, has_passed_second_factor
from chartreview.studies.accounts import totp
from chartreview.studies.accounts.forms import SecondFactorCodeForm
from chartreview.studies.accounts.views.sign_in import get_next_url
from chartreview.studies.idempotency import mark_replayable
from chartreview.studies.ip_addresses import get_client_address
from chartreview.studies.models import User
from chartreview.studies.shortcuts import get_signed_in_user

PENDING_SECRET_SESSION_KEY = "offered_totp_secret"


def manage_second_factor(request: HttpRequest) -> HttpResponse:
    user = get_signed_in_user(request)
    form = SecondFactorCodeForm(**get_form_kwargs(request))
    if user.has_second_factor:
        return _change_second_factor(request, user, form)
    return _enrol_second_factor(request, user, form)


def _enrol_second_factor(request: HttpRequest, user: User, form: SecondFactorCodeForm) -> HttpResponse:
    secret = request.session.setdefault(PENDING_SECRET_SESSION_KEY, totp.generate_secret())
    if form.is_valid():
        with catch_user_errors(form):
            recovery_codes = totp.enable_second_factor(user=user, secret=secret, code=form.cleaned_data["code"])
            del request.session[PENDING_SECRET_SESSION_KEY]
            update_session_auth_hash(request, user)
            return _render_recovery_codes(request, recovery_codes)
    qr_code = _render_qr_code(totp.build_provisioning_uri(user, secret))
    context: dict[str, Any] = {"form": form, "secret": secret, "qr_code": qr_code}
    if not has_passed_second_factor(request):
        context["blocked_membership"] = get_memberships(user).filter(study__requires_second_factor=True).first()
    return render(request, "chartreview/studies/accounts/second_factor_off.html", context)


def _change_second_factor(request: HttpRequest, user: User, form: SecondFactorCodeForm) -> HttpResponse:
    """After a valid code, disable the second factor if the "off" button was pressed, or else renew recovery codes."""
    if form.is_valid():
        with catch_user_errors(form):
            totp.verify_code(user=user, code=form.cleaned_data["code"], ip_address=get_client_address(request))
            if "off" not in request.POST:
                return _render_recovery_codes(request, totp.renew_recovery_codes(user=user))
            totp.disable_second_factor(user=user)
            messages.success(request, "Two-step sign-in is off.")
            return redirect("second-factor")
    context = {"form": form, "recovery_code_count": user.recovery_codes.count()}
    return render(request, "chartreview/studies/accounts/second_factor_on.html", context)


def _render_recovery_codes(request: HttpRequest, codes: list[str]) -> HttpResponse:
    """Render `codes` in the POST response, since a redirect would have to store them unhashed."""
    context = {"codes": codes, "next_url": get_next_url(request)}
    return mark_replayable(render(request, "chartreview/studies/accounts/recovery_codes.html", context))


def _render_qr_code(content: str) -> str:
    import segno  # imported here, since no other page needs it

    return segno.make(content).svg_inline(scale=4, light="#fff")
