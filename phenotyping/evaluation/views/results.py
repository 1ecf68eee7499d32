"""The pages and form handlers that act on one model's results."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.blinding import READER_ROLES, get_unblinded_charts, record_reveal
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count, format_precise_percent
from chartreview.lib.web.forms import parse_whole_number
from chartreview.notes.models import Chart
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from chartreview.studies.shortcuts import redirect_back
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_model_or_404
from phenotyping.classifiers.versions import VersionChanges
from phenotyping.evaluation import actions
from phenotyping.evaluation.forms import ThresholdForm
from phenotyping.evaluation.queries import list_suspected_label_errors
from phenotyping.evaluation.results import ModelResults
from phenotyping.statistics.sample import ConfusionCell

CHARTS_PER_PAGE = 200
LABELS_PER_PAGE = 100
# By the value of the `group` parameter.
GROUP_TITLES = {
    ConfusionCell.TRUE_POSITIVES: "Present, and flagged",
    ConfusionCell.FALSE_NEGATIVES: "Present, but not flagged",
    ConfusionCell.FALSE_POSITIVES: "Absent, but flagged",
    ConfusionCell.TRUE_NEGATIVES: "Absent, and not flagged",
    "gained": "Flagged now, but not by the version before",
    "lost": "Flagged by the version before, but not now",
}


@require_study_role(*READER_ROLES)
def list_model_charts(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    """List the charts in a cell of the confusion matrix, or those whose flag differs from the previous version's."""
    model = get_model_or_404(actor, model_id)
    group = request.GET.get("group", ConfusionCell.TRUE_POSITIVES)
    is_in_group = _build_group_filter(request, model, group)
    visible_charts = get_unblinded_charts(actor, many=True).filter(is_in_group).order_by("pk")
    paginator = Paginator(visible_charts.values_list("pk", "external_id"), CHARTS_PER_PAGE)
    page = paginator.get_page(request.GET.get("page"))
    record_reveal(actor, "results", [chart_id for chart_id, _ in page])
    context = {
        "model": model,
        "title": GROUP_TITLES[group],
        "page": page,
        "hidden_count": Chart.objects.filter(is_in_group).count() - paginator.count,
    }
    return render(request, "phenotyping/evaluation/charts.html", context)


@require_study_role(Role.ADMIN)
@require_POST
def evaluate_model(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    model = get_model_or_404(actor, model_id)
    job = actions.request_evaluations(actor=actor, models=[model])
    if job:
        messages.success(request, "A worker is scoring the test charts. The result will be on the model’s page.")
        return redirect("jobs", actor.study.pk)
    evaluation = model.evaluations.latest("pk")
    return redirect(reverse("model", args=[actor.study.pk, model.pk], query={"look": evaluation.pk}))


@require_study_role(Role.ADMIN)
@require_POST
def edit_threshold_target(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    model = get_model_or_404(actor, model_id)
    form = ThresholdForm(request.POST)
    if "clear" in request.POST:
        actions.clear_threshold_target(actor=actor, model=model)
    elif form.is_valid():
        actions.set_threshold_target(actor=actor, model=model, metric=form.metric, target=form.target_fraction)
    else:
        raise UserError("Give a target from 1 to 100%.")
    messages.success(request, f"{model} now flags from {format_precise_percent(model.threshold)}.")
    return redirect("model", actor.study.pk, model.pk)


@require_study_role(Role.ADMIN)
def review_suspected_label_errors(request: HttpRequest, actor: Actor, model_id: int) -> HttpResponse:
    """List the labels that the model contradicts. A POST refers the chosen ones to the seniors."""
    model = get_model_or_404(actor, model_id)
    if request.method == "POST":
        label_ids = [parse_whole_number(value) or 0 for value in request.POST.getlist("label")]
        referred_count = actions.refer_suspected_label_errors(actor=actor, model=model, labels=label_ids)
        messages.success(request, f"Sent {format_count(referred_count, 'label')} to the seniors.")
        return redirect_back(request, actor)
    page = Paginator(list_suspected_label_errors(actor, model), LABELS_PER_PAGE).get_page(request.GET.get("page"))
    record_reveal(actor, "results", [label.chart_id for label, _ in page])
    return render(request, "phenotyping/evaluation/suspected_label_errors.html", {"model": model, "page": page})


def load_requested_results(request: HttpRequest, model: TrainedModel) -> ModelResults:
    """Return the results of the evaluation whose id is the `look` parameter, or else those on the training set."""
    evaluation_id = parse_whole_number(request.GET.get("look"))
    evaluation = get_object_or_404(model.evaluations, pk=evaluation_id) if evaluation_id else None
    return ModelResults.load(model, evaluation)


def _build_group_filter(request: HttpRequest, model: TrainedModel, group: str) -> Q:
    """Return a filter for the charts in `group`, a key of `GROUP_TITLES`. Raise Http404 if there is no such group."""
    if group in ConfusionCell:
        results = load_requested_results(request, model)
        chart_ids = results.sample.split_by_outcome(results.threshold)[ConfusionCell(group)]
        return Q(pk__in=ValueList(chart_ids.tolist()))
    changes = VersionChanges.for_model(model)
    if changes is None or group not in GROUP_TITLES:
        raise Http404
    predictions = changes.newly_flagged if group == "gained" else changes.newly_unflagged
    return Q(pk__in=predictions.values("chart"))
