"""The pages that list, create and manage rounds."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.qualifying import actions as qualifying_actions
from annotations.qualifying import retries
from annotations.rating.claims import RATING_ROLES, get_rater
from annotations.round_management.forms import NewRoundForm, RenameRoundForm
from annotations.round_management.progress import compute_round_progress
from annotations.rounds import actions
from annotations.rounds.models import RoundPurpose, Worksheet
from annotations.rounds.queries import get_eligible_charts, get_users_with_role, is_round_used
from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs, parse_whole_number
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role, User
from chartreview.studies.shortcuts import redirect_back


@require_study_role(Role.ADMIN)
def list_rounds(request: HttpRequest, actor: Actor) -> HttpResponse:
    context = {
        "round_progresses": [compute_round_progress(round) for round in actor.study.rounds.order_by("-open", "-pk")],
        "raters": list(get_users_with_role(actor.study, Role.RATER)),
    }
    return render(request, "annotations/round_management/list.html", context)


@require_study_role(Role.ADMIN)
def create_round(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = NewRoundForm(actor.study, **get_form_kwargs(request))
    chart_count = get_eligible_charts(actor.study, RoundPurpose.MAIN).count()
    size_help = (
        f"A random sample of this many. Leave empty for all: {chart_count:,} are not yet labelled or in a round."
    )
    form.fields["size"].help_text = size_help
    if form.is_valid():
        with catch_user_errors(form):
            round = actions.create_round(actor=actor, **form.get_round_options())
            messages.success(request, f"{round} is open.")
            return redirect("rounds", actor.study.pk)
    return render(request, "annotations/round_management/new.html", {"form": form})


@require_study_role(Role.ADMIN)
def edit_round(request: HttpRequest, actor: Actor, round_id: int) -> HttpResponse:
    """Show the forms that rename and delete the round, and handle the first."""
    round = get_object_or_404(actor.study.rounds, pk=round_id)
    form = RenameRoundForm(initial={"name": round.name}, **get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            actions.rename_round(actor=actor, round=round, name=form.cleaned_data["name"])
            messages.success(request, f"Saved {round}.")
            return redirect("rounds", actor.study.pk)
    context = {
        "form": form,
        "round": round,
        "is_used": is_round_used(round),
        "draft_count": Worksheet.objects.filter(item__round=round, draft__isnull=False).count(),
    }
    return render(request, "annotations/round_management/edit.html", context)


@require_study_role(Role.ADMIN)
@require_POST
def delete_round(request: HttpRequest, actor: Actor, round_id: int) -> HttpResponse:
    round = get_object_or_404(actor.study.rounds, pk=round_id)
    actions.delete_round(actor=actor, round=round)
    messages.success(request, f"Deleted {round}.")
    return redirect("rounds", actor.study.pk)


@require_study_role(Role.ADMIN)
@require_POST
def update_round(request: HttpRequest, actor: Actor, round_id: int) -> HttpResponse:
    """Handle the buttons of a round's card, which post `open` ("yes" or "no"), or a user id as `add` or `remove`."""
    round = get_object_or_404(actor.study.rounds, pk=round_id)
    actions.update_round(
        actor=actor,
        round=round,
        is_open=request.POST["open"] == "yes" if "open" in request.POST else None,
        added_rater=_get_posted_member(request, actor, "add"),
        removed_rater=_get_posted_member(request, actor, "remove"),
    )
    return redirect_back(request, actor)


@require_study_role(Role.ADMIN)
@require_POST
def admit_candidate(request: HttpRequest, actor: Actor, round_id: int) -> HttpResponse:
    round = get_object_or_404(actor.study.rounds, pk=round_id)
    user_id = parse_whole_number(request.POST.get("user")) or 0
    user = User.objects.filter(memberships__study=actor.study, pk=user_id).first()
    if user is None:
        raise UserError("Choose the candidate to admit.")
    qualifying_actions.admit_candidate(actor=actor, round=round, user=user)
    messages.success(request, f"{user} is admitted, and has joined the open main rounds.")
    return redirect("rounds", actor.study.pk)


@require_study_role(Role.ADMIN)
@require_POST
def create_retry_round(request: HttpRequest, actor: Actor, round_id: int) -> HttpResponse:
    round = get_object_or_404(actor.study.rounds, pk=round_id)
    retry_round = retries.create_retry_round(actor=actor, round=round)
    messages.success(request, f"{retry_round} is open.")
    return redirect("rounds", actor.study.pk)


@require_study_role(*RATING_ROLES)
@require_POST
def leave_round(request: HttpRequest, actor: Actor, round_id: int) -> HttpResponse:
    round = get_object_or_404(actor.study.rounds, pk=round_id)
    actions.remove_rater(actor=actor, round=round, user=get_rater(actor))
    messages.success(request, f"You have left {round}. Your ratings stay.")
    return redirect("home", actor.study.pk)


def _get_posted_member(request: HttpRequest, actor: Actor, field_name: str) -> User | None:
    if field_name not in request.POST:
        return None
    return get_object_or_404(User, memberships__study=actor.study, pk=parse_whole_number(request.POST[field_name]))
