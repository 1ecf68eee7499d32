"""The seniors' pages: the dispute queue, their own decisions, and amending or undoing those."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotations.adjudication import actions, queries
from annotations.blinding import get_unblinded_charts, record_reveal
from annotations.labels.models import Dispute, Label
from annotations.labels.queries import get_open_disputes
from annotations.phenotypes.marks import build_keyword_marks
from annotations.rating.marks import build_evidence_marks
from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import parse_whole_number
from chartreview.notes.viewer import DisplayedChart, Mark
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role

PAGE_SIZE = 50


class EvidenceQuote(NamedTuple):
    mark_index: int
    """The index into the page's `marks`, by which the viewer scrolls to the quote."""
    text: str


@require_study_role(Role.SENIOR)
def adjudicate_disputes(request: HttpRequest, actor: Actor) -> HttpResponse:
    if request.method == "POST":
        labels = actions.decide_disputes(actor=actor, **_parse_decisions(request.POST, "dispute"))
        return _redirect_to_queue(actor, labels)
    disputes = actions.claim_disputes(actor=actor, after_chart_id=parse_whole_number(request.GET.get("after")))
    context: dict[str, Any] = {"saved_labels": _get_saved_decisions(request, actor)}
    if not disputes:
        context["open_dispute_count"] = get_open_disputes(actor.study).count()
        return render(request, "annotations/adjudication/finished.html", context)
    context["queued_chart_count"] = queries.get_available_disputes(actor).values("chart").distinct().count()
    context |= _build_chart_context(request, actor, disputes)
    return render(request, "annotations/adjudication/page.html", context)


@require_study_role(Role.SENIOR)
def list_decisions(request: HttpRequest, actor: Actor) -> HttpResponse:
    page = Paginator(queries.get_own_decisions(actor), PAGE_SIZE).get_page(request.GET.get("page"))
    record_reveal(actor, "labels", [label.chart_id for label in page])
    return render(request, "annotations/adjudication/decisions.html", {"page": page})


@require_study_role(Role.SENIOR)
def amend_decisions(request: HttpRequest, actor: Actor, chart_id: int) -> HttpResponse:
    chart = get_object_or_404(get_unblinded_charts(actor), pk=chart_id)
    if request.method == "POST":
        amendments = actions.amend_decisions(actor=actor, **_parse_decisions(request.POST, "label"))
        if not amendments:
            messages.info(request, "The decisions are unchanged.")
        return _redirect_to_queue(actor, amendments)
    labels = list(queries.get_current_decisions(actor).filter(chart=chart).order_by("phenotype__position"))
    try:
        actions.require_eligibility(actor, labels)
    except UserError as error:
        messages.error(request, str(error))
        return redirect("decisions", actor.study.pk)
    if not labels:
        messages.info(request, "That chart has no decision to amend.")
        return redirect("decisions", actor.study.pk)
    record_reveal(actor, "disputes", [chart.pk])
    context = {"is_amendment": True} | _build_chart_context(request, actor, labels)
    return render(request, "annotations/adjudication/page.html", context)


@require_study_role(Role.SENIOR)
@require_POST
def undo_decisions(request: HttpRequest, actor: Actor) -> HttpResponse:
    restored_labels = actions.undo_decisions(actor=actor, label_ids=_parse_ids(request.POST, "label"))
    if restored_labels:
        messages.success(request, "Undone. The earlier decision is in force again.")
        return redirect("amend-decisions", actor.study.pk, restored_labels[0].chart_id)
    messages.success(request, "Undone.")
    return redirect("adjudicate", actor.study.pk)


def _parse_ids(data: QueryDict, field_name: str) -> list[int]:
    """Return the ids in `field_name`. An invalid value becomes 0, which matches no row."""
    return [parse_whole_number(value) or 0 for value in data.getlist(field_name)]


def _parse_decisions(data: QueryDict, id_field: str) -> dict[str, Any]:
    """Return the arguments of `decide_disputes` or `amend_decisions`, keyed by the ids in the field `id_field`."""
    row_ids = _parse_ids(data, id_field)
    return {
        "decisions": {row_id: data.get(f"decision-{row_id}", "") for row_id in row_ids},
        "reasons": {row_id: data.get(f"reason-{row_id}", "").strip().replace("\0", "") for row_id in row_ids},
        "last_note_id": parse_whole_number(data.get("last_note_id")) or 0,
    }


def _redirect_to_queue(actor: Actor, saved_labels: Sequence[Label]) -> HttpResponse:
    query = {"saved": [label.pk for label in saved_labels]}
    return redirect(reverse("adjudicate", args=[actor.study.pk], query=query))


def _get_saved_decisions(request: HttpRequest, actor: Actor) -> list[Label]:
    """Return the decisions that the previous request saved, which the page offers to undo."""
    labels = list(queries.get_own_decisions(actor).filter(pk__in=_parse_ids(request.GET, "saved")).order_by("pk"))
    record_reveal(actor, "labels", [label.chart_id for label in labels])
    return labels


def _build_chart_context(request: HttpRequest, actor: Actor, questions: Sequence[Dispute | Label]) -> dict[str, Any]:
    """Return the context that shows one chart's `questions`, each with its anonymised ratings and their evidence."""
    chart = questions[0].chart
    displayed_chart = DisplayedChart(request, chart, queries.get_excluded_note_ids(actor, chart))
    marks: list[Mark] = []
    questions_with_ratings = []
    for question in questions:
        ratings_with_quotes = []
        for anonymised in queries.list_anonymised_ratings(question):
            evidence_marks = list(build_evidence_marks(anonymised.rating, anonymised.rater_alias))
            ratings_with_quotes.append((anonymised, _build_quotes(displayed_chart, evidence_marks, len(marks))))
            marks += evidence_marks
        questions_with_ratings.append((question, ratings_with_quotes))
    marks += build_keyword_marks([question.phenotype for question in questions], displayed_chart.notes)
    return {
        "chart": chart,
        "displayed_chart": displayed_chart,
        "marks": marks,
        "questions": questions_with_ratings,
        "choices": list(actions.POSITIVE_BY_DECISION),
    }


def _build_quotes(displayed_chart: DisplayedChart, marks: list[Mark], first_index: int) -> list[EvidenceQuote]:
    texts = displayed_chart.get_texts([mark.note for mark in marks])
    return [
        EvidenceQuote(index, texts[mark.note][mark.start : mark.end]) for index, mark in enumerate(marks, first_index)
    ]
