"""The model page and the study report page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from annotations.blinding import READER_ROLES
from chartreview.lib.web.forms import catch_user_errors
from chartreview.records.criteria import group_alternatives
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.classifiers.queries import build_flagged_condition, get_model_or_404, get_ready_models
from phenotyping.classifiers.versions import VersionChanges
from phenotyping.engine.api import MIN_PATIENTS_PER_CLASS
from phenotyping.evaluation.forms import ThresholdForm
from phenotyping.evaluation.measurement_thresholds import list_measurement_thresholds
from phenotyping.evaluation.queries import get_evaluations
from phenotyping.evaluation.results import ModelResults
from phenotyping.evaluation.subgroups import build_subgroup_table, evaluate_subgroups, load_grouping_columns
from phenotyping.evaluation.views.results import load_requested_results
from phenotyping.reports.methods import describe_study_methods
from phenotyping.reports.study_report import StudyReport
from phenotyping.sharing.exporting import get_sharing_restriction
from phenotyping.sharing.importing import list_study_differences
from phenotyping.statistics.metrics import estimate_metrics
from phenotyping.training.configuration import get_configurations
from phenotyping.training.thresholds import find_target_threshold


@require_study_role(*READER_ROLES)
def show_model(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    model = get_model_or_404(actor, model_id)
    results = load_requested_results(request, model)
    context = {
        "model": model,
        "results": results,
        "latest_evaluation": model.evaluations.order_by("pk").last(),
        "evaluations": list(get_evaluations(actor.study).filter(phenotype=model.phenotype)),
        "configuration": get_configurations([model.phenotype])[model.phenotype],
        "changes": VersionChanges.for_model(model),
        "versions": get_ready_models(actor.study).filter(phenotype=model.phenotype).order_by("-version"),
        "differences": list_study_differences(model) if model.card else [],
        "alternatives": group_alternatives(model.settings.get("conditions", ())),
        "measurement_thresholds": list_measurement_thresholds(model),
        "sharing_restriction": get_sharing_restriction(model),
        "min_patient_count": MIN_PATIENTS_PER_CLASS,
        **_get_subgroup_context(request, results),
    }
    if actor.has_role(Role.ADMIN) and results.evaluation is None and not model.ranks_only:
        context |= _get_threshold_context(request, results)
    return render(request, "phenotyping/reports/model.html", context)


@require_study_role(Role.ADMIN)
def show_study_report(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Show the study report, or return it as one HTML file if the URL has a `download` parameter."""
    report = StudyReport(actor.study)
    context = {"report": report, "methods": describe_study_methods(report), "now": timezone.now()}
    if "download" not in request.GET:
        return render(request, "phenotyping/reports/study_report.html", context)
    record_event(actor, "report.downloaded")
    response = render(request, "phenotyping/reports/study_report_download.html", context)
    response["Content-Disposition"] = 'attachment; filename="study-report.html"'
    return response


def _get_subgroup_context(request: HttpRequest, results: ModelResults) -> dict[str, Any]:
    """Return the available grouping columns, and the subgroups of the one that the `by` parameter names."""
    columns = load_grouping_columns(results)
    column = request.GET.get("by", "")
    subgroups = evaluate_subgroups(results, columns[column]) if column in columns else []
    return {
        "grouping_columns": list(columns),
        "column": column,
        "subgroups": subgroups,
        "subgroup_table": build_subgroup_table(column, subgroups),
    }


def _get_threshold_context(request: HttpRequest, results: ModelResults) -> dict[str, Any]:
    """Return the threshold form, and a preview if the URL has a valid target."""
    form = ThresholdForm(request.GET if "target" in request.GET else None)
    context: dict[str, Any] = {"threshold_form": form}
    if form.is_valid():
        with catch_user_errors(form):
            threshold = find_target_threshold(results.model, form.metric, form.target_fraction)
            context["preview"] = _preview_threshold(results, threshold)
    return context


def _preview_threshold(results: ModelResults, threshold: float) -> dict[str, Any]:
    predictions = results.model.predictions
    return {
        "threshold": threshold,
        "metrics": estimate_metrics(results.sample, threshold),
        "flagged_count": predictions.filter(build_flagged_condition(threshold)).count(),
        "current_flagged_count": predictions.filter(build_flagged_condition(results.model.threshold)).count(),
        "scored_count": predictions.count(),
    }
