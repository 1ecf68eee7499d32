"""The page that shows one chart with its highlights."""

from functools import partial

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from annotations.blinding import READER_ROLES, get_unblinded_charts, record_reveal
from chartreview.jobs.polling import render_pending_job
from chartreview.lib.web.forms import parse_whole_number
from chartreview.notes.search.hits import build_hit_marks
from chartreview.notes.viewer import DisplayedChart
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.decorators import require_study_role
from phenotyping.charts.navigation import ChartList
from phenotyping.charts.panels import PhenotypePanel, add_ranks, build_panels
from phenotyping.classifiers.queries import get_active_models
from phenotyping.cohorts.navigation import CohortNavigation, get_requested_navigation
from phenotyping.concepts.marks import build_concept_marks
from phenotyping.corrections.actions import get_correction_restriction
from phenotyping.corrections.marks import list_chart_corrections
from phenotyping.keywords.views import get_requested_matches
from phenotyping.scoring.actions import request_attribution
from phenotyping.scoring.queries import find_current_attribution, get_attribution_jobs

MAX_OTHER_CHART_COUNT = 12


@require_study_role(*READER_ROLES)
def show_chart(request: HttpRequest, actor: Actor, chart_id: int) -> HttpResponse:
    """The query string names the list that the user came from: a cohort, a search, keyword matches or all charts."""
    charts = get_unblinded_charts(actor, many=True)
    chart = get_object_or_404(charts.select_related("patient"), pk=chart_id)
    navigation = get_requested_navigation(request, actor)
    keyword_matches = get_requested_matches(request, actor)
    listing = navigation or keyword_matches or ChartList.from_query(actor, request.GET)
    search_query = navigation.search_query if navigation else None

    displayed_chart = DisplayedChart(request, chart)
    corrections = list_chart_corrections(actor, chart, displayed_chart)
    attribution_phenotype_id = parse_whole_number(request.GET.get("words"))
    panels, marks = build_panels(
        actor.study, chart, displayed_chart, corrections, attribution_phenotype_id=attribution_phenotype_id
    )
    add_ranks(actor, panels)
    if "concepts" in request.GET:
        marks += build_concept_marks(actor.study, displayed_chart.notes)
    if search_query:
        marks += build_hit_marks(search_query, displayed_chart.notes)
    elif keyword_matches:
        marks += keyword_matches.build_marks(displayed_chart.notes)

    record_event(actor, "notes.read", charts=[chart.pk])
    if corrections or any(panel.label or panel.prediction for panel in panels):
        record_reveal(actor, "chart", [chart.pk])

    previous_chart_id, next_chart_id = listing.get_neighbours(chart.pk)
    other_charts = charts.filter(patient=chart.patient).exclude(pk=chart.pk).order_by("pk")
    context = {
        "chart": chart,
        "displayed_chart": displayed_chart,
        "marks": marks,
        "panels": panels,
        "initial_group": _get_initial_group(request, panels, has_matches=bool(search_query or keyword_matches)),
        "search_query": search_query,
        "matches": keyword_matches,
        "correction_restriction": get_correction_restriction(chart),
        "has_concepts": actor.study.vocabularies.exists(),
        "listing": listing,
        "previous_chart_id": previous_chart_id,
        "next_chart_id": next_chart_id,
        "other_charts": other_charts[:MAX_OTHER_CHART_COUNT],
    }
    if isinstance(navigation, CohortNavigation):
        last_review_id = parse_whole_number(request.GET.get("decided"))
        context["review_panel"] = navigation.load_review_panel(chart.pk, last_review_id=last_review_id)
    return render(request, "phenotyping/charts/detail.html", context)


def _get_initial_group(request: HttpRequest, panels: list[PhenotypePanel], *, has_matches: bool) -> str:
    """Return the group of marks to select first: the requested one, or the matches if that one has no phrases."""
    if "concepts" in request.GET:
        return "concepts"
    requested_group = request.GET.get("words") or request.GET.get("phenotype", "")
    has_phrases = any(panel.phrases for panel in panels if str(panel.phenotype.pk) == requested_group)
    return "search" if has_matches and not has_phrases else requested_group


@require_study_role(*READER_ROLES)
@require_POST
def poll_attribution(request: HttpRequest, actor: Actor, chart_id: int, phenotype_id: int) -> HttpResponse:
    """Redirect to the chart's word-level attribution once a worker has computed it."""
    chart = get_object_or_404(get_unblinded_charts(actor), pk=chart_id)
    model = get_object_or_404(get_active_models(actor.study), phenotype=phenotype_id)
    if find_current_attribution(model, chart) is None:
        start_job = partial(request_attribution, actor=actor, model=model, chart=chart)
        return render_pending_job(request, get_attribution_jobs(model, chart), start_job)
    query = request.GET.copy()
    query["words"] = str(phenotype_id)
    return HttpResponseClientRedirect(reverse("chart", args=[actor.study.pk, chart.pk], query=query))
