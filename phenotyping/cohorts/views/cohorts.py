"""The pages that list, show, refresh, delete and export saved cohorts."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotations.blinding import READER_ROLES, is_blinded
from chartreview.lib.tabular.formats import TABLE_FORMATS, get_requested_format
from chartreview.lib.web.forms import parse_whole_number
from chartreview.lib.web.pagination import get_page_with_count
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from phenotyping.classifiers.queries import get_flagging_models
from phenotyping.cohorts.actions import cohorts as actions
from phenotyping.cohorts.export import build_cohort_download
from phenotyping.cohorts.navigation import get_cohort_navigation
from phenotyping.cohorts.queries import get_effective_reviews, is_review_training_enabled
from phenotyping.cohorts.rows import load_cohort_rows
from phenotyping.cohorts.visible_cohort import VisibleCohort

COHORTS_PER_PAGE = 12
CHARTS_PER_PAGE = 25


@require_study_role(*READER_ROLES)
def list_cohorts(request: HttpRequest, actor: Actor) -> HttpResponse:
    cohorts = actor.study.cohorts.select_related("author").order_by("-pk")
    page = get_page_with_count(request, cohorts, COHORTS_PER_PAGE, count=cohorts.count())
    context = {
        "page": page,
        "visible_cohorts": [VisibleCohort(actor, cohort) for cohort in page],
        "models": get_flagging_models(actor.study),
        "review_count": get_effective_reviews(actor.study).count(),
        "is_review_training_enabled": is_review_training_enabled(actor.study),
        "blinded": is_blinded(actor),
    }
    return render(request, "phenotyping/cohorts/list.html", context)


@require_study_role(*READER_ROLES)
def show_cohort(request: HttpRequest, actor: Actor, cohort_id: int) -> HttpResponse:
    navigation = get_cohort_navigation(request, actor, cohort_id)
    visible_cohort = navigation.visible_cohort
    phenotype = navigation.phenotype
    chart_ids = visible_cohort.get_chart_ids()
    page = get_page_with_count(request, chart_ids, CHARTS_PER_PAGE, count=visible_cohort.chart_count)
    context = {
        "navigation": navigation,
        "visible_cohort": visible_cohort,
        "cohort": visible_cohort.cohort,
        "formats": TABLE_FORMATS,
        "page": page,
        "rows": load_cohort_rows(actor, list(page), [phenotype] if phenotype else [], navigation.search_query),
        "undoable_review": navigation.get_undoable_review(parse_whole_number(request.GET.get("decided"))),
        "can_edit": actions.can_edit_cohort(actor, visible_cohort.cohort),
        "blinded": is_blinded(actor),
    }
    if phenotype:
        context["progress"] = visible_cohort.get_progress(phenotype)
    if phenotype and not phenotype.retired:
        context["next_chart_id"] = visible_cohort.find_next_undecided_chart(phenotype)
    return render(request, "phenotyping/cohorts/detail.html", context)


@require_study_role(*READER_ROLES)
@require_POST
def refresh_cohort(request: HttpRequest, actor: Actor, cohort_id: int) -> HttpResponse:
    actions.refresh_cohort(actor=actor, cohort=get_object_or_404(actor.study.cohorts, pk=cohort_id))
    messages.success(request, "The cohort holds the charts that meet its criteria now.")
    return redirect("cohort", actor.study.pk, cohort_id)


@require_study_role(*READER_ROLES)
def delete_cohort(request: HttpRequest, actor: Actor, cohort_id: int) -> HttpResponse:
    cohort = get_object_or_404(actor.study.cohorts, pk=cohort_id)
    if request.method != "POST":
        return render(request, "phenotyping/cohorts/delete.html", {"cohort": cohort})
    actions.delete_cohort(actor=actor, cohort=cohort)
    messages.success(request, "The cohort is deleted. Its reviews stay.")
    return redirect("cohorts", actor.study.pk)


@require_study_role(*READER_ROLES)
def export_cohort(request: HttpRequest, actor: Actor, cohort_id: int) -> StreamingHttpResponse:
    cohort = get_object_or_404(actor.study.cohorts, pk=cohort_id)
    return build_cohort_download(actor, cohort, get_requested_format(request))
