"""The pages that start and show model comparisons."""

from django.contrib import messages
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse

from chartreview.jobs.models import JobState
from chartreview.jobs.views import get_job_cards_context
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.evaluation.actions import request_evaluations
from phenotyping.evaluation.comparison import DEFAULT_METRIC, ModelComparison
from phenotyping.evaluation.forms import ComparisonOptionsForm
from phenotyping.training.actions import request_training
from phenotyping.training.forms import SHARING_COMPARISON_TITLES, ComparisonForm
from phenotyping.training.jobs import COMPARE_JOB


@require_study_role(Role.ADMIN)
def list_comparisons(request: HttpRequest, actor: Actor) -> HttpResponse:
    """List the finished comparisons. A POST starts a new one."""
    initial = {"models": SHARING_COMPARISON_TITLES} if "sharing" in request.GET else {}
    form = ComparisonForm(actor.study, initial=initial, **get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            request_training(actor=actor, **form.get_action_arguments())
            return redirect("comparisons", actor.study.pk)
    jobs = actor.study.jobs.filter(kind=COMPARE_JOB.name)
    finished_jobs = (
        jobs.filter(state=JobState.DONE)
        .annotate(recipe_count=Count("trained_models__recipe_index", distinct=True))
        .filter(recipe_count__gt=0)
        .order_by("-pk")
    )
    context = {"form": form, "finished_jobs": finished_jobs, **get_job_cards_context(jobs)}
    return render(request, "phenotyping/evaluation/comparison_list.html", context)


@require_study_role(Role.ADMIN)
def show_comparison(request: HttpRequest, actor: Actor, comparison_id: int) -> HttpResponse:
    """Show a comparison. A POST evaluates all of its models on the test set."""
    job = get_object_or_404(actor.study.jobs, pk=comparison_id, kind=COMPARE_JOB.name, state=JobState.DONE)
    models = get_ready_models(actor.study).filter(job=job, phenotype__retired=False)
    if request.method == "POST":
        scoring_job = request_evaluations(actor=actor, models=list(models))
        if scoring_job is None:
            return redirect(reverse("comparison", args=[actor.study.pk, job.pk], query={"on": "test"}))
        messages.success(request, "A worker is scoring the test charts. The result will be on the comparison’s page.")
        return redirect("jobs", actor.study.pk)

    comparison = ModelComparison(job, on_test_set=request.GET.get("on") == "test")
    form = ComparisonOptionsForm(comparison.recipe_titles, data=request.GET)
    form.full_clean()  # An invalid option is missing from `cleaned_data`, and so takes its default.
    comparison.metric = form.cleaned_data.get("metric") or DEFAULT_METRIC
    comparison.reference_index = form.cleaned_data.get("reference") or min(comparison.recipe_titles, default=0)
    context = {
        "comparison": comparison,
        "form": form,
        "has_evaluations": models.filter(evaluations__isnull=False).exists(),
    }
    return render(request, "phenotyping/evaluation/comparison_detail.html", context)
