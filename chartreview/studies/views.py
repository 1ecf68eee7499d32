"""The pages of studies and members, and the API reference."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.csp import CSP
from django.views.decorators.csp import csp_override
from django.views.decorators.http import require_POST

from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.studies import actions
from chartreview.studies.access import Actor, can_create_studies, get_memberships, require_study_creator
from chartreview.studies.accounts import links, totp
from chartreview.studies.decorators import require_study_role
from chartreview.studies.forms import NewMemberForm, RolesForm, StudyForm
from chartreview.studies.models import Role, Study, User
from chartreview.studies.shortcuts import get_signed_in_user

INVITATION_SESSION_KEY = "invitation"
"""Holds a new link until the members page has shown it once."""


def list_studies(request: HttpRequest, *, skip_if_single: bool = False) -> HttpResponse:
    """List the user's studies. With `skip_if_single`, redirect when the list would offer only one choice."""
    user = get_signed_in_user(request)
    memberships = list(get_memberships(user).order_by("study__name"))
    adoptable_studies = list(Study.objects.exclude(members__admin=True)) if user.is_superuser else []
    if skip_if_single and not adoptable_studies:
        if len(memberships) == 1:
            return redirect("home", memberships[0].study_id)
        if not memberships and can_create_studies(user):
            return redirect("new-study")
    context = {
        "memberships": memberships,
        "adoptable_studies": adoptable_studies,
        "can_create_studies": can_create_studies(user),
    }
    return render(request, "chartreview/studies/list.html", context)


def create_study(request: HttpRequest) -> HttpResponse:
    user = get_signed_in_user(request)
    require_study_creator(user)
    form = StudyForm(**get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            study = actions.create_study(user=user, **form.cleaned_data)
            return redirect("home", study.pk)
    return render(request, "chartreview/studies/new.html", {"form": form})


@require_POST
def adopt_study(request: HttpRequest, study_id: int) -> HttpResponse:
    user = get_signed_in_user(request)
    studies = Study.objects.all() if user.is_superuser else Study.objects.none()
    actions.adopt_study(user=user, study=get_object_or_404(studies, pk=study_id))
    return redirect("home", study_id)


@require_study_role(Role.ADMIN)
def list_members(request: HttpRequest, actor: Actor) -> HttpResponse:
    """List the study's members, and add one on POST."""
    form = NewMemberForm(**get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            member = actions.add_member(actor=actor, **form.cleaned_data)
            _invite_if_new(request, actor, member.user)
            return redirect("members", actor.study.pk)
    context = {
        "form": form,
        "members": actor.study.members.select_related("user").order_by("user__username"),
        "all_roles": list(Role),
        "invitation": request.session.pop(INVITATION_SESSION_KEY, None),
    }
    return render(request, "chartreview/studies/members.html", context)


@require_study_role(Role.ADMIN)
@require_POST
def set_roles(request: HttpRequest, actor: Actor, member_id: int) -> HttpResponse:
    user = _get_member_user(actor, member_id)
    form = RolesForm(request.POST)
    if not form.is_valid():
        raise UserError("There is no such role.")
    member = actions.set_roles(actor=actor, user=user, roles=form.cleaned_data["roles"])
    outcome = f"is now: {', '.join(member.roles)}" if member.roles else "no longer has access"
    messages.success(request, f"{user.username} {outcome}.")
    if user == actor.user and not member.admin:
        return redirect("studies")
    return redirect("members", actor.study.pk)


@require_study_role(Role.ADMIN)
@require_POST
def invite_member(request: HttpRequest, actor: Actor, member_id: int) -> HttpResponse:
    _store_invitation(request, actor, _get_member_user(actor, member_id))
    return redirect("members", actor.study.pk)


@require_study_role(Role.ADMIN)
@require_POST
def reset_second_factor(request: HttpRequest, actor: Actor, member_id: int) -> HttpResponse:
    user = _get_member_user(actor, member_id)
    totp.reset_second_factor(actor=actor, user=user)
    messages.success(request, f"{user.username} is signed out, and can set up two-step sign-in afresh.")
    return redirect("members", actor.study.pk)


@require_study_role(Role.ADMIN)
@require_POST
def set_second_factor_requirement(request: HttpRequest, actor: Actor) -> HttpResponse:
    required = "required" in request.POST
    actions.set_second_factor_requirement(actor=actor, required=required)
    messages.success(request, f"Two-step sign-in is now {'required' if required else 'optional'} in this study.")
    return redirect("members", actor.study.pk)


@csp_override(settings.SECURE_CSP | {"img-src": [CSP.SELF, "data:"]})  # Swagger UI's icons are data URLs
def show_api_reference(request: HttpRequest) -> HttpResponse:
    return render(request, "chartreview/studies/api_reference.html")


def _get_member_user(actor: Actor, member_id: int) -> User:
    return get_object_or_404(actor.study.members, pk=member_id).user


def _invite_if_new(request: HttpRequest, actor: Actor, user: User) -> None:
    """Issue an invitation if `user` has no way to sign in, and otherwise say that the account already existed."""
    if not user.can_sign_in and links.can_reset_account(
        actor.user, user, passed_second_factor=actor.passed_second_factor
    ):
        _store_invitation(request, actor, user)
    else:
        messages.success(
            request,
            f"{user.username} already has an account, and is now in this study. "
            "Check that it is the person whom you mean.",
        )


def _store_invitation(request: HttpRequest, actor: Actor, user: User) -> None:
    url = request.build_absolute_uri(links.issue_link(actor=actor, user=user))
    request.session[INVITATION_SESSION_KEY] = {"username": user.username, "link": url, "reset": user.can_sign_in}
