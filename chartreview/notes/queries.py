"""Queries of a study's imports, charts and notes."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from itertools import batched
from typing import Any

from django.db.models import F, Q, QuerySet
from django.db.models.lookups import Exact

from chartreview.lib.batching import batch_by_weight
from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.db.expressions import Unindexed, ValueList
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart, Import, Note
from chartreview.studies.models import Study

QUERY_BATCH_SIZE = 2000
MAX_BATCH_CHARACTERS = 4_000_000
LENGTHS_PER_QUERY = 20_000
MAX_NOTE_TYPES = 200

HAS_PLACEHOLDER_PATIENT = Q(source__without_patients__isnull=False, chart__patient__external_id=F("chart__external_id"))
"""Matches notes whose patient is unknown: their import had no patient column, and the roster names no patient.

Each of their charts has its own placeholder patient, so their patients cannot be counted.
"""


def get_finished_imports(study: Study) -> QuerySet[Import]:
    """Return the finished imports of `study`. Their `skipped` field can be large, so it is deferred."""
    return study.imports.filter(finished=True).select_related("user").defer("skipped")


def get_published_charts(study: Study) -> QuerySet[Chart]:
    """Return the charts of `study`, except those that only an unfinished import has written."""
    return Chart.objects.filter(study=study, last_note_id__gt=0)


def get_published_notes(study: Study, *, avoid_study_index: bool = False) -> QuerySet[Note]:
    """Return the notes of `study`, except those of unfinished imports.

    Pass `avoid_study_index` if a later filter has a more selective index. SQLite would scan the study's notes instead.
    """
    is_in_study = Exact(Unindexed("study"), study.pk) if avoid_study_index else Q(study=study)
    return Note.objects.filter(is_in_study, pk__lte=F("chart__last_note_id"))


def get_chart_notes(chart: Chart) -> QuerySet[Note]:
    """Return the published notes of `chart`, in the order in which stored highlights index them."""
    return chart.notes.filter(pk__lte=chart.last_note_id).order_by("pk")


def list_note_types(study: Study) -> list[str]:
    note_types = Note.objects.filter(study=study).exclude(note_type="").values_list("note_type", flat=True)
    return sorted(note_types.distinct()[:MAX_NOTE_TYPES])


def validate_last_note_id(chart: Chart, last_note_id: int) -> int:
    """Return the `last_note_id` that a client says it displayed, capped at the chart's own.

    Reject the id of another chart's note, which would make a label refer to the wrong notes.
    """
    if last_note_id >= chart.last_note_id:
        return chart.last_note_id
    if not chart.notes.filter(pk=last_note_id).exists():
        raise UserError("last_note_id must be as it was given with this chart.")
    return last_note_id


@compiled_query
def list_note_texts(chart: Chart, last_note_id: int, excluded_ids: Collection[int]) -> QuerySet[Note, tuple[int, str]]:
    """Return the primary key and text of each note of `chart` up to `last_note_id`, except `excluded_ids`."""
    notes = Note.objects.filter(chart=chart, pk__lte=last_note_id).exclude(pk__in=ValueList(excluded_ids))
    return notes.order_by("pk").values_list("pk", "text")


def get_note_values(last_note_ids: Mapping[int, int], field_name: str) -> dict[int, list[Any]]:
    """Return one field of each chart's notes. `last_note_ids` maps a chart's primary key to its last note to read."""
    values_by_chart: dict[int, list[Any]] = defaultdict(list)
    for chart_ids in batched(last_note_ids, QUERY_BATCH_SIZE):
        notes = Note.objects.filter(chart__in=ValueList(chart_ids)).order_by("chart", "pk")
        for chart_id, note_id, value in notes.values_list("chart", "pk", field_name):
            if note_id <= last_note_ids[chart_id]:
                values_by_chart[chart_id].append(value)
    return values_by_chart


def iterate_note_batches(notes: QuerySet[Note]) -> Iterator[QuerySet[Note]]:
    """Yield `notes` in primary key order, as querysets whose total text length is bounded.

    `QuerySet.iterator` would hold a cursor open, which stops the connection from writing on SQLite.
    """
    for note_ids in batch_by_weight(
        _iterate_lengths(notes), max_size=QUERY_BATCH_SIZE, max_weight=MAX_BATCH_CHARACTERS
    ):
        yield notes.model.objects.filter(pk__in=ValueList(note_ids)).order_by("pk")


def _iterate_lengths(notes: QuerySet[Note]) -> Iterator[tuple[int, int]]:
    """Yield the primary key and text length of each of `notes`, with keyset pagination."""
    rows = notes.order_by("pk").values_list("pk", "length")
    last_note_id = 0
    while page := list(rows.filter(pk__gt=last_note_id)[:LENGTHS_PER_QUERY]):
        yield from page
        last_note_id, _ = page[-1]
