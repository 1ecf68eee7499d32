"""The pages that preview, open and show a survey."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from annotations.rounds.models import RoundPurpose
from annotations.rounds.queries import get_eligible_charts
from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.classifiers.queries import get_flagging_models
from phenotyping.prevalence import actions
from phenotyping.prevalence.forms import SurveyForm, SurveySizeForm
from phenotyping.prevalence.methods import describe_survey_methods, explain_undefined_estimate
from phenotyping.prevalence.queries import are_results_withheld, get_surveys
from phenotyping.prevalence.results import SurveyResults
from phenotyping.prevalence.sampling_frame import MIN_SAMPLE_SIZE, SamplingFrame

DEFAULT_SAMPLE_SIZE = 400


@require_study_role(Role.ADMIN)
def create_survey(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = SurveyForm(actor.study, **get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            survey = actions.create_survey(actor=actor, **form.get_round_options())
            messages.success(request, f"{survey.round} is open.")
            return redirect("rounds", actor.study.pk)
    form.initial["size"] = get_eligible_charts(actor.study, RoundPurpose.MAIN)[:DEFAULT_SAMPLE_SIZE].count()
    context = {"form": form, "has_active_model": get_flagging_models(actor.study).exists()}
    return render(request, "phenotyping/prevalence/new.html", context)


@require_study_role(Role.ADMIN)
def preview_survey(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Return the fragment that forecasts the interval for the phenotype and size in the new survey's form."""
    form = SurveySizeForm(request.GET)
    form.set_phenotype_choices(actor.study)
    context: dict[str, Any] = {"error": "Choose a phenotype and a number of charts."}
    if form.is_valid():
        try:
            frame = SamplingFrame.load(form.cleaned_data["phenotype"])
            context = _get_preview_context(frame, form.cleaned_data["size"])
        except UserError as error:
            context = {"error": str(error)}
    return render(request, "phenotyping/prevalence/preview.html", context)


@require_study_role(Role.ADMIN)
def show_survey(request: HttpRequest, actor: Actor, survey_id: int) -> HttpResponse:
    survey = get_object_or_404(get_surveys(actor.study), pk=survey_id)
    context: dict[str, Any] = {"survey": survey}
    if not are_results_withheld(actor, survey):
        results = SurveyResults(survey)
        context["results"] = results
        context["methods"] = describe_survey_methods(results)
        context["estimates"] = [
            (estimate, explain_undefined_estimate(results, estimate)) for estimate in results.distinct_estimates
        ]
    return render(request, "phenotyping/prevalence/detail.html", context)


def _get_preview_context(frame: SamplingFrame, size: int) -> dict[str, Any]:
    allocation = frame.allocate_sample(size)
    other_sizes = {
        other for other in (size // 2, 2 * size, 4 * size) if MIN_SAMPLE_SIZE <= other <= frame.available_count
    }
    return {
        "frame": frame,
        "strata": [(band.title, int(frame.pool_sizes[band]), count) for band, count in allocation.items() if count],
        "chosen_forecast": frame.forecast_precision(size),
        "forecasts": [frame.forecast_precision(sample_size) for sample_size in sorted({size, *other_sizes})],
    }
