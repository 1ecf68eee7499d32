"""The chart list, and opening a chart by its id."""

from dataclasses import dataclass, field
from operator import attrgetter

from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotations.blinding import READER_ROLES, get_unblinded_charts, is_blinded, record_reveal
from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.models import Phenotype
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Note
from chartreview.notes.viewer import Excerpt, build_excerpt
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_chart_listing
from chartreview.studies.decorators import require_study_role
from phenotyping.charts.navigation import ChartList
from phenotyping.charts.queries import list_prediction_summaries
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_external_ids_by_chart, get_note_ids_by_chart
from phenotyping.classifiers.ranks import compute_ranks
from phenotyping.engine.api import unpack_highlights

PAGE_SIZE = 50


@dataclass
class ChartListRow:
    pk: int
    chart_id: str
    """The external id, like `patient_id`."""
    patient_id: str

    # Set when no model ranks the list.
    is_scored: bool = False
    flagged_phenotypes: list[tuple[Phenotype, float]] = field(default_factory=list)

    # Set for the model that ranks the list.
    probability: float = 0
    rank: int | None = None
    """Set if the model only ranks."""
    is_flagged: bool = False
    top_phrase: Excerpt | None = None
    label: str = ""


@require_study_role(*READER_ROLES)
def list_charts(request: HttpRequest, actor: Actor) -> HttpResponse:
    listing = ChartList.from_query(actor, request.GET)
    page = Paginator(listing.get_chart_ids(), PAGE_SIZE).get_page(request.GET.get("page"))
    chart_ids = list(page)
    external_ids = get_external_ids_by_chart(chart_ids)
    rows = {pk: ChartListRow(pk, *external_ids[pk]) for pk in chart_ids}
    if listing.model:
        _add_predictions(rows, listing.model)
        _add_labels(rows, listing.model.phenotype)
        if listing.model.ranks_only:
            _add_ranks(rows, actor, listing.model)
    else:
        _add_flagged_phenotypes(rows, listing.models)
    revealed_chart_ids = {row.pk for row in rows.values() if listing.model or row.is_scored}
    record_reveal(actor, "list", revealed_chart_ids)
    record_chart_listing(actor, rows.keys() - revealed_chart_ids)
    context = {"blinded": is_blinded(actor), "listing": listing, "page": page, "rows": list(rows.values())}
    return render(request, "phenotyping/charts/list.html", context)


@require_study_role(*READER_ROLES)
@require_POST
def find_chart(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Redirect to the chart of a chart, note or patient id. It uses POST to keep the id out of logs and history."""
    external_id = request.POST.get("id", "").strip().replace("\0", "")
    charts = get_unblinded_charts(actor)
    note_charts = Note.objects.filter(study=actor.study, external_id=external_id).values("chart")
    chart = charts.filter(Q(external_id=external_id) | Q(pk__in=note_charts)).first()
    if chart is None:
        chart = charts.filter(patient__in=actor.study.patients.filter(external_id=external_id)).first()
    if chart is None:
        raise UserError("No chart, note or patient that you can open has this id.")
    return redirect("chart", actor.study.pk, chart.pk)


def _add_flagged_phenotypes(rows: dict[int, ChartListRow], models: list[TrainedModel]) -> None:
    predictions = list_prediction_summaries(models, rows)
    for prediction in sorted(predictions, key=attrgetter("probability"), reverse=True):
        row = rows[prediction.chart_id]
        row.is_scored = True
        if prediction.is_flagged:
            row.flagged_phenotypes.append((prediction.model.phenotype, prediction.probability))


def _add_predictions(rows: dict[int, ChartListRow], model: TrainedModel) -> None:
    """Set each row's probability and, if its strongest highlight is evidence for the phenotype, its top phrase."""
    note_ids = get_note_ids_by_chart(rows)
    top_highlights_by_note = {}
    predictions = model.predictions.filter(chart__in=ValueList(rows))
    for chart_id, probability, packed_highlights in predictions.values_list("chart", "probability", "highlights"):
        rows[chart_id].probability = probability
        rows[chart_id].is_flagged = model.flags_score(probability)
        highlights = unpack_highlights(bytes(packed_highlights))
        if highlights and highlights[0].weight > 0:
            note = note_ids[chart_id][highlights[0].note]
            top_highlights_by_note[note.pk] = highlights[0]
    notes = Note.objects.filter(pk__in=ValueList(top_highlights_by_note))
    for note_id, chart_id, text in notes.values_list("pk", "chart", "text"):
        highlight = top_highlights_by_note[note_id]
        rows[chart_id].top_phrase = build_excerpt(text, highlight.start, highlight.end)


def _add_ranks(rows: dict[int, ChartListRow], actor: Actor, model: TrainedModel) -> None:
    ranks = compute_ranks(actor, model, [row.probability for row in rows.values()])
    for row in rows.values():
        row.rank = ranks[row.probability]


def _add_labels(rows: dict[int, ChartListRow], phenotype: Phenotype) -> None:
    labels = get_settled_labels(phenotype.study).filter(phenotype=phenotype, chart__in=ValueList(rows))
    for chart_id, positive in labels.values_list("chart", "positive"):
        rows[chart_id].label = "Present" if positive else "Absent"
