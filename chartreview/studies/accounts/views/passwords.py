"""The pages that set a password: for the first admin, from a link, and for a signed-in user."""

from django.contrib import messages
from django.contrib.auth import login, update_session_auth_hash
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.studies.accounts import actions, links
from chartreview.studies.accounts.forms import ChangePasswordForm, FirstAdminForm, NewPasswordForm
from chartreview.studies.accounts.hashing import hash_key
from chartreview.studies.accounts.views.sign_in import complete_first_factor
from chartreview.studies.ip_addresses import get_client_address
from chartreview.studies.shortcuts import get_signed_in_user


@login_not_required
def create_first_admin(request: HttpRequest) -> HttpResponse:
    if not actions.needs_first_admin():
        return redirect("sign-in")
    form = FirstAdminForm(initial={"code": request.GET.get("code")}, **get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            data = form.cleaned_data
            user = actions.create_first_admin(username=data["username"], password=data["password1"])
            login(request, user)
            return redirect("studies")
    return render(request, "chartreview/studies/accounts/setup.html", {"form": form})


@login_not_required
def accept_invitation(request: HttpRequest, key: str) -> HttpResponse:
    """Show an invitation or reset link. Only a POST redeems it, since mail scanners open every link that they see."""
    link = links.find_valid_link(hash_key(key))
    if link is None:
        return render(request, "chartreview/studies/accounts/invalid_link.html")
    form = NewPasswordForm(link.user, **get_form_kwargs(request))
    context = {"form": form, "key": key, "username": link.user.username, "is_reset": link.user.can_sign_in}
    if actions.are_passwords_allowed() and form.is_valid():
        with catch_user_errors(form):
            password = form.cleaned_data["new_password1"]
            user = links.set_password_by_link(link=link, password=password, ip_address=get_client_address(request))
            return complete_first_factor(request, user)
    return render(request, "chartreview/studies/accounts/invitation.html", context)


def change_password(request: HttpRequest) -> HttpResponse:
    user = get_signed_in_user(request)
    form = ChangePasswordForm(user, **get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            ip_address = get_client_address(request)
            actions.verify_password(
                username=user.username, password=form.cleaned_data["password"], ip_address=ip_address
            )
            actions.set_password(user=user, password=form.cleaned_data["new_password1"])
            update_session_auth_hash(request, user)
            messages.success(request, "Your password is changed, and you are signed out everywhere else.")
            return redirect("studies")
    return render(request, "chartreview/studies/accounts/password.html", {"form": form})
