"""The agreement pages, from the overview down to the history of one chart."""

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render

from annotations.agreement.forms import AgreementOptionsForm
from annotations.blinding import LEAD_ROLES, get_charts_with_named_ratings, record_reveal
from annotations.labels.queries import get_open_disputes
from annotations.phenotypes.queries import get_all_phenotypes, list_phenotypes
from annotations.rating.marks import build_evidence_marks
from annotations.rating.meaning_changes import IS_OUTDATED
from annotations.rating.models import Rating
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.web.forms import parse_whole_number
from chartreview.notes.viewer import DisplayedChart, Mark
from chartreview.studies.access import Actor
from chartreview.studies.audit import recorder
from chartreview.studies.decorators import require_study_role

PAGE_SIZE = 100


@require_study_role(*LEAD_ROLES)
def list_agreement(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = AgreementOptionsForm(actor.study, request.GET)
    reports = [form.build_report(phenotype) for phenotype in list_phenotypes(actor.study)]
    context = {"form": form, "reports": reports, "has_rating_pairs": any(report.pairs for report in reports)}
    return render(request, "annotations/agreement/overview.html", context)


@require_study_role(*LEAD_ROLES)
def show_agreement(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    form = AgreementOptionsForm(actor.study, request.GET)
    report = form.build_report(get_object_or_404(actor.study.phenotypes, pk=phenotype_id))
    context = {"form": form, "report": report, "trend": list(report.compute_trend())}
    return render(request, "annotations/agreement/detail.html", context)


@require_study_role(*LEAD_ROLES)
def list_cell_charts(request: HttpRequest, actor: Actor, phenotype_id: int) -> HttpResponse:
    """List the charts on which rater `a` answered `row` and rater `b` answered `column`, all query parameters."""
    phenotype = get_object_or_404(actor.study.phenotypes, pk=phenotype_id)
    raters = (request.GET.get("a", ""), request.GET.get("b", ""))
    cell = (request.GET.get("row", ""), request.GET.get("column", ""))
    report = AgreementOptionsForm(actor.study, request.GET).build_report(phenotype)
    chart_ids = report.list_cell_chart_ids(raters, cell)
    charts = get_charts_with_named_ratings(actor).filter(pk__in=ValueList(chart_ids)).order_by("pk")
    page = Paginator(charts.values_list("pk", "external_id"), PAGE_SIZE).get_page(request.GET.get("page"))
    record_reveal(actor, "agreement", [chart_id for chart_id, _ in page])
    context = {
        "phenotype": phenotype,
        "raters": raters,
        "cell": cell,
        "page": page,
        "hidden_count": len(chart_ids) - page.paginator.count,
    }
    return render(request, "annotations/agreement/cell.html", context)


@require_study_role(*LEAD_ROLES)
def show_chart_history(request: HttpRequest, actor: Actor, chart_id: int) -> HttpResponse:
    """Show every rating and label that the chart has had, with the raters' names."""
    chart = get_object_or_404(get_charts_with_named_ratings(actor), pk=chart_id)
    ratings = list(
        Rating.objects.filter(submission__chart=chart)
        .select_related("submission__rater", "submission__round", "definition", "phenotype")
        .annotate(is_outdated=IS_OUTDATED)
        .order_by("pk")
    )
    labels = list(chart.labels.select_related("author", "definition").order_by("pk"))
    recorder.record_event(actor, "notes.read", charts=[chart.pk])
    if ratings or labels:
        record_reveal(actor, "ratings", [chart.pk])

    disputed_ids = set(get_open_disputes(actor.study).filter(chart=chart).values_list("phenotype", flat=True))
    histories = [
        {
            "phenotype": phenotype,
            "ratings": [rating for rating in ratings if rating.phenotype_id == phenotype.pk],
            "labels": [label for label in labels if label.phenotype_id == phenotype.pk],
            "is_disputed": phenotype.pk in disputed_ids,
        }
        for phenotype in get_all_phenotypes(actor.study)
    ]
    marks: list[Mark] = []
    for rating in ratings:
        if rating.current:
            marks += build_evidence_marks(rating, rating.submission.rater.username)
    context = {
        "chart": chart,
        "displayed_chart": DisplayedChart(request, chart),
        "marks": marks,
        "histories": histories,
        "commented_submissions": chart.submissions.exclude(comment="").select_related("rater").order_by("pk"),
        "selected_phenotype_id": parse_whole_number(request.GET.get("phenotype")) or "",
    }
    return render(request, "annotations/agreement/chart_history.html", context)
