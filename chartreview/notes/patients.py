"""Assigning patients to charts whose notes were imported without a patient column.

Such a chart belongs to the roster's patient for its encounter or, if there is none, to a placeholder patient that
has the chart's external id. Call these functions under the study's lock. In this module `_pk` is a primary key and
`_id` is an external id.
"""

from collections.abc import Collection
from itertools import batched
from typing import NamedTuple

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce

from chartreview.lib.db.bulk import delete_with_dependants, insert_rows
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.models import Chart, Note, Patient, Split, SplitAssignment
from chartreview.notes.queries import QUERY_BATCH_SIZE, get_published_charts
from chartreview.notes.splits import apply_split_assignments, count_split_conflicts
from chartreview.studies.models import ChartUnit, Study

PLACEHOLDER_COLLISION = (
    "its patient id is also the id of a chart that was imported with no patient, and the two would become one patient. "
    "List that chart's encounter in the roster, or undo its import and import it with a patient column"
)


class ChartMove(NamedTuple):
    """A chart that must change its patient."""

    chart_pk: int
    chart_id: str
    note_digest: str
    old_patient_pk: int
    new_patient_id: str


def link_charts_to_roster(study: Study) -> int:
    """Move charts to the roster's patients, and return how many moved. Reject a contradiction between splits."""
    moves = _find_moves(study)
    _apply_moves(study, moves, used_charts=Q())
    moved_charts = Chart.objects.filter(pk__in=ValueList([move.chart_pk for move in moves]))
    patients = Patient.objects.filter(pk__in=moved_charts.values("patient"))
    if conflict_count := count_split_conflicts(patients):
        raise UserError(
            f"By this roster, {format_count(conflict_count, 'patient')} would have charts in both the training set and "
            "the test set, where a file, a round or a model has fixed them. Their notes were imported with no patient "
            "column. Undo that import, import the roster, and then import the notes again."
        )
    return len(moves)


def unlink_charts_from_roster(study: Study, used_charts: Q) -> int:
    """Move charts whose encounter has left the roster back to placeholders, and return how many moved.

    A chart that matches `used_charts` keeps its split if its patient's split is final.
    """
    moves = _find_moves(study)
    _apply_moves(study, moves, used_charts)
    chart_pks = ValueList([move.chart_pk for move in moves])
    preserved_assignments = SplitAssignment.objects.filter(source=None, chart__in=chart_pks)
    Patient.objects.filter(pk__in=preserved_assignments.values("chart__patient")).update(split_is_final=True)
    return len(moves)


def find_placeholder_ids(study: Study, patient_ids: Collection[str]) -> set[str]:
    """Return those of `patient_ids` that are the placeholder of a published chart whose encounter is in no roster."""
    if not study.imports.filter(without_patients__isnull=False).exists():
        return set()
    notes = Note.objects.filter(chart=OuterRef("pk"))
    is_in_roster = Exists(study.encounters.filter(external_id=OuterRef("encounter_id")))
    charts = get_published_charts(study).filter(
        ~Exists(notes.filter(source__without_patients=None, source__finished=True)),
        ~Exists(notes.filter(is_in_roster)),
        external_id__in=ValueList(patient_ids, "text"),
        patient__external_id=F("external_id"),
    )
    return set(charts.values_list("external_id", flat=True))


def find_named_patient_ids(study: Study, patient_ids: Collection[str]) -> set[str]:
    """Return those of `patient_ids` that a roster or a finished import of notes has named."""
    notes_with_patient = Note.objects.filter(
        chart__patient=OuterRef("pk"), source__without_patients=None, source__finished=True
    )
    is_named = Exists(study.encounters.filter(patient=OuterRef("pk"))) | Exists(notes_with_patient)
    patients = study.patients.filter(is_named, external_id__in=ValueList(patient_ids, "text"))
    return set(patients.values_list("external_id", flat=True))


def delete_empty_patients(patients: QuerySet[Patient]) -> None:
    """Delete those of `patients` who have neither a chart nor an encounter."""
    delete_with_dependants(patients.filter(charts=None, encounters=None))


def _find_moves(study: Study) -> list[ChartMove]:
    """Return a move for each chart that no published note gives a patient, and whose patient is out of date."""
    import_pks = list(study.imports.filter(without_patients__isnull=False).values_list("pk", flat=True))
    if not import_pks:
        return []
    notes = Note.objects.filter(chart=OuterRef("pk"))
    notes_with_patient = notes.filter(pk__lte=OuterRef("last_note_id")).exclude(source__in=import_pks)
    roster_patient_ids = study.encounters.filter(external_id=OuterRef("encounter_id")).values("patient__external_id")
    charts = (
        get_published_charts(study)
        .filter(~Exists(notes_with_patient), pk__in=Note.objects.filter(source__in=import_pks).values("chart"))
        .annotate(
            encounter_id=Subquery(notes.values("encounter_id")[:1]),
            note_digest=Subquery(notes.values("digest")[:1]),
            new_patient_id=Coalesce(Subquery(roster_patient_ids[:1]), "external_id"),
        )
        .exclude(patient__external_id=F("new_patient_id"))
        .order_by("pk")
    )
    rows = charts.values_list("pk", "external_id", "note_digest", "patient", "new_patient_id")
    return [ChartMove(*row) for row in rows]


def _apply_moves(study: Study, moves: Collection[ChartMove], used_charts: Q) -> None:
    for batch in batched(moves, QUERY_BATCH_SIZE):
        _preserve_final_splits(batch, used_charts)
        patient_pks = _get_or_create_patients(study, batch)
        _update_chart_patients(study, batch, patient_pks)
        apply_split_assignments(Patient.objects.filter(pk__in=ValueList(patient_pks.values())))
    delete_empty_patients(Patient.objects.filter(pk__in=ValueList({move.old_patient_pk for move in moves})))


def _preserve_final_splits(moves: Collection[ChartMove], used_charts: Q) -> None:
    """Assign each used chart the final split of its old patient, so that the split follows the chart."""
    chart_pks = ValueList([move.chart_pk for move in moves])
    charts = Chart.objects.filter(used_charts, pk__in=chart_pks, patient__split_is_final=True)
    insert_rows(SplitAssignment, ["chart_id", "split"], set(charts.values_list("pk", "patient__split")))


def _update_chart_patients(study: Study, moves: Collection[ChartMove], patient_pks: dict[str, int]) -> None:
    """Set each chart's patient with one upsert, which is much faster than `bulk_update`."""
    unchanged_columns = ["id", "study_id", "external_id", "last_note_id"]
    rows = ((move.chart_pk, study.pk, move.chart_id, 0, patient_pks[move.new_patient_id]) for move in moves)
    columns = [*unchanged_columns, "patient_id"]
    insert_rows(Chart, columns, rows, unique_columns=["id"], preserved_columns=unchanged_columns)


def _get_or_create_patients(study: Study, moves: Collection[ChartMove]) -> dict[str, int]:
    """Return the primary key of each move's new patient, by patient id. Only a placeholder can be missing."""
    patients = study.patients.filter(external_id__in=ValueList({move.new_patient_id for move in moves}, "text"))
    existing_ids = set(patients.values_list("external_id", flat=True))
    Patient.objects.bulk_create(
        Patient(
            study=study,
            external_id=move.chart_id,
            split=Split.from_hash(move.note_digest if study.unit == ChartUnit.NOTE else move.chart_id),
        )
        for move in moves
        if move.new_patient_id not in existing_ids
    )
    return dict(patients.values_list("external_id", "pk"))
