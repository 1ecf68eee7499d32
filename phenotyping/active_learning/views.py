"""The pages that open an active learning round and show a learning curve."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.rounds.models import RoundPurpose
from annotations.rounds.queries import get_eligible_charts
from chartreview.jobs.models import JobState, Worker
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from chartreview.studies.shortcuts import redirect_back
from phenotyping.active_learning import actions
from phenotyping.active_learning.forms import ActiveLearningRoundForm
from phenotyping.active_learning.jobs import LEARNING_CURVE_JOB
from phenotyping.active_learning.learning_curves import (
    build_learning_curve_table,
    describe_learning_curve,
    plot_learning_curve,
)
from phenotyping.active_learning.models import ActiveLearningRound, LearningCurve
from phenotyping.classifiers.queries import get_model_or_404

DEFAULT_ROUND_SIZE = 300


@require_study_role(Role.ADMIN)
def create_active_learning_round(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = ActiveLearningRoundForm(actor.study, **get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            active_round = actions.create_active_learning_round(actor=actor, **form.get_round_options())
            messages.success(request, f"{active_round.round} is open.")
            return redirect("rounds", actor.study.pk)
    # The suggested size is at most half of the eligible charts, so that picking has charts to choose between.
    eligible_count = get_eligible_charts(actor.study, RoundPurpose.MAIN)[: 2 * DEFAULT_ROUND_SIZE].count()
    form.initial["size"] = eligible_count // 2 or None
    return render(request, "phenotyping/active_learning/new.html", {"form": form})


@require_study_role(Role.ADMIN)
@require_POST
def pick_charts_again(request: HttpRequest, actor: Actor, steering_id: int) -> HttpResponse:
    active_round = get_object_or_404(ActiveLearningRound, round__study=actor.study, pk=steering_id)
    actions.request_picking(actor=actor, active_round=active_round)
    return redirect_back(request, actor)


@require_study_role(Role.ADMIN)
def show_learning_curve(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    """Show the model's stored learning curve, if any. A POST requests a new one."""
    model = get_model_or_404(actor, model_id)
    if request.method == "POST":
        actions.request_learning_curve(actor=actor, model=model)
        return redirect("learning-curve", actor.study.pk, model.pk)
    latest_job = actor.study.jobs.filter(kind=LEARNING_CURVE_JOB.name, arguments__model=model.pk).order_by("pk").last()
    context: dict[str, Any] = {
        "model": model,
        "jobs": [latest_job] if latest_job and latest_job.state != JobState.DONE else [],
        "workers": Worker.filter_alive().count(),
    }
    if curve := LearningCurve.objects.filter(model=model).first():
        context |= {
            "curve": curve,
            "conclusion": describe_learning_curve(curve),
            "plot": plot_learning_curve(curve),
            "table": build_learning_curve_table(curve),
        }
    return render(request, "phenotyping/active_learning/learning_curve.html", context)
