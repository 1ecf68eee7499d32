"""Storing an import's notes, charts and patients. In this module `_pk` is a primary key and `_id` an external id."""

import json
from collections.abc import Collection
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import Exists, F, Max, OuterRef, QuerySet, Subquery

from chartreview.lib.db.bulk import insert_rows
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.db.postgresql import update_planner_statistics
from chartreview.lib.exceptions import UserError
from chartreview.notes.importing.reader import ParsedNote
from chartreview.notes.models import Chart, Import, ImportContent, Note, NoteOffset, Patient, Split, SplitAssignment
from chartreview.notes.patients import (
    PLACEHOLDER_COLLISION,
    find_named_patient_ids,
    find_placeholder_ids,
    link_charts_to_roster,
)
from chartreview.notes.skipped_rows import SkippedRows
from chartreview.notes.splits import apply_split_assignments, count_split_conflicts

MIN_ANALYZED_NOTES = 500

CHANGED_TEXT_REASON = "Not imported, because the id is in the study with other text"
CHANGED_PATIENT_REASON = "Not imported, because the id is in the study with another patient"
CHANGED_ENCOUNTER_REASON = "Not imported, because the id is in the study with another encounter"
REPEATED_ROW_REASON = "Skipped for repeating an earlier row"
NAMED_PATIENT_COLLISION = (
    "it has no patient, and its id is also a patient's id, so the two would become one patient. "
    "Add a patient column, or list its encounter in the roster"
)


class _StoredPatient(NamedTuple):
    pk: int
    final_split: str | None
    """None while the patient's split can still change."""


class _SeenNote(NamedTuple):
    digest: str
    import_pk: int
    patient_id: str
    encounter_id: str


class NoteWriter:
    """Writes the notes of the import `source` in batches. They stay invisible until `publish` is called."""

    def __init__(self, source: Import, skipped: SkippedRows, *, has_patient_ids: bool) -> None:
        self.has_patient_ids = has_patient_ids
        self.added_count = 0
        self.existing_count = 0
        self.rostered_count = 0
        self.has_id_conflicts = False
        """Whether a note is in the study with another patient or encounter than the file gives."""
        self._source = source
        self._study = source.study
        self._skipped = skipped
        self._analyzed_count = 0
        self._initial_roster_version = self._get_roster_version()

    def write(self, notes: list[ParsedNote]) -> None:
        """Store one batch. Call it in a transaction."""
        new_notes = self._select_new_notes(notes)
        roster = self._get_roster(notes)
        if self.has_patient_ids:
            self._validate_named_patients(new_notes, roster)
        else:
            self._take_patients_from_roster(notes, roster)
            self._validate_placeholder_patients([note for note in new_notes if note.encounter_id not in roster])
            self.rostered_count += sum(note.encounter_id in roster for note in new_notes)

        self._insert_patients(new_notes)
        patients = self._get_patients({note.patient_id for note in notes})
        chart_pks = self._get_or_create_charts(new_notes, patients)
        self._insert_split_assignments([note for note in notes if note.split], patients)
        self._insert_notes(new_notes, chart_pks)
        self._insert_offsets(new_notes)
        self.added_count += len(new_notes)
        self._update_statistics_after_doubling()

    def publish(self) -> None:
        """Make the notes visible and apply their splits. Call it under the study's lock, once `source` is finished."""
        chart_notes = Note.objects.filter(chart=OuterRef("pk")).values("chart")
        last_note_pk = Subquery(chart_notes.annotate(last_pk=Max("pk")).values("last_pk"))
        Chart.objects.filter(pk__in=self._source.notes.values("chart")).update(last_note_id=last_note_pk)
        if self._has_roster_changed():
            self._apply_new_roster()
        assigned_patients = Patient.objects.filter(pk__in=self._source.split_assignments.values("chart__patient"))
        if count_split_conflicts(assigned_patients):
            raise UserError("The file names a split for a patient whose other split was fixed during the import.")
        apply_split_assignments(assigned_patients)

    def _update_statistics_after_doubling(self) -> None:
        """Tell PostgreSQL's planner how large the study has become.

        It takes a study that its statistics lack to have one row. It then compares each id of a batch with every row
        of the study, which makes the import quadratic.
        """
        if self.added_count >= max(MIN_ANALYZED_NOTES, 2 * self._analyzed_count):
            update_planner_statistics(Note, Chart, Patient)
            self._analyzed_count = self.added_count

    def _select_new_notes(self, notes: list[ParsedNote]) -> list[ParsedNote]:
        """Return those of `notes` whose id is not stored yet, and count or report the others."""
        note_ids = ValueList({note.note_id for note in notes}, "text")
        stored_notes = Note.objects.filter(study=self._study, external_id__in=note_ids)
        rows = stored_notes.values_list(
            "external_id", "digest", "source", "chart__patient__external_id", "encounter_id"
        )
        seen_notes = {row[0]: _SeenNote._make(row[1:]) for row in rows}
        new_notes = []
        for note in notes:
            seen = seen_notes.get(note.note_id)
            if seen is None:
                seen_notes[note.note_id] = _SeenNote(note.digest, self._source.pk, note.patient_id, note.encounter_id)
                new_notes.append(note)
            elif seen.digest != note.digest:
                self._skipped.add(CHANGED_TEXT_REASON, note.row.number)
            elif reason := self._find_id_conflict(note, seen):
                self._skipped.add(reason, note.row.number)
                self.has_id_conflicts = True
            elif seen.import_pk == self._source.pk:
                self._skipped.add(REPEATED_ROW_REASON, note.row.number)
            else:
                self.existing_count += 1
        return new_notes

    def _find_id_conflict(self, note: ParsedNote, seen: _SeenNote) -> str | None:
        if self.has_patient_ids and note.patient_id != seen.patient_id:
            return CHANGED_PATIENT_REASON
        if note.encounter_id and seen.encounter_id and note.encounter_id != seen.encounter_id:
            return CHANGED_ENCOUNTER_REASON
        return None

    # The roster. Its imports run in another lane, so it can change between two batches.

    def _get_roster_version(self) -> int:
        rosters = self._study.imports.filter(content=ImportContent.ENCOUNTERS)
        return int(rosters.aggregate(latest_pk=Max("pk", default=0))["latest_pk"])

    def _has_roster_changed(self) -> bool:
        return self._get_roster_version() != self._initial_roster_version

    def _get_roster(self, notes: list[ParsedNote]) -> dict[str, str]:
        """Return the roster's patient id for each encounter id of `notes` that it lists."""
        encounter_ids = {note.encounter_id for note in notes} - {""}
        if not encounter_ids:
            return {}
        encounters = self._study.encounters.filter(external_id__in=ValueList(encounter_ids, "text"))
        return dict(encounters.values_list("external_id", "patient__external_id"))

    def _take_patients_from_roster(self, notes: list[ParsedNote], roster: dict[str, str]) -> None:
        """Replace the placeholder patient id of each of `notes` whose encounter is in `roster`.

        A chart that an earlier batch gave a placeholder, before the roster changed, keeps it until `publish`.
        """
        placeholder_chart_ids = set()
        if self._has_roster_changed():
            charts = self._filter_charts(notes).filter(last_note_id=0, patient__external_id=F("external_id"))
            placeholder_chart_ids = set(charts.values_list("external_id", flat=True))
        for note in notes:
            if note.chart_id not in placeholder_chart_ids:
                note.patient_id = roster.get(note.encounter_id, note.patient_id)

    def _apply_new_roster(self) -> None:
        """Link and validate the notes against a roster that was imported while they were unpublished."""
        link_charts_to_roster(self._study)
        encounters = self._study.encounters.filter(external_id=OuterRef("encounter_id"))
        if self._source.notes.filter(Exists(encounters.exclude(patient=OuterRef("chart__patient")))).exists():
            raise UserError("A roster that was imported meanwhile gives a note's encounter to another patient.")

    # Patients. A placeholder has its chart's id, which must differ from the id of every named patient.

    def _validate_named_patients(self, notes: list[ParsedNote], roster: dict[str, str]) -> None:
        for note in notes:
            if roster.get(note.encounter_id, note.patient_id) != note.patient_id:
                raise note.row.build_error("the roster gives its encounter to another patient")
        colliding_ids = find_placeholder_ids(self._study, {note.patient_id for note in notes})
        _reject_patient_ids(notes, colliding_ids, PLACEHOLDER_COLLISION)

    def _validate_placeholder_patients(self, notes: list[ParsedNote]) -> None:
        colliding_ids = find_named_patient_ids(self._study, {note.patient_id for note in notes})
        _reject_patient_ids(notes, colliding_ids, NAMED_PATIENT_COLLISION)

    def _get_patients(self, patient_ids: Collection[str]) -> dict[str, _StoredPatient]:
        patients = self._study.patients.filter(external_id__in=ValueList(patient_ids, "text"))
        rows = patients.values_list("external_id", "pk", "split", "split_is_final")
        return {patient_id: _StoredPatient(pk, split if is_final else None) for patient_id, pk, split, is_final in rows}

    def _insert_patients(self, notes: list[ParsedNote]) -> None:
        """Insert the patients of `notes` that are not stored, each with the split of their first note."""
        first_notes = {note.patient_id: note for note in reversed(notes)}
        stored_patients = self._get_patients(first_notes)
        rows = []
        for patient_id, note in reversed(first_notes.items()):
            if patient_id in stored_patients:
                continue
            hashed_split = Split.from_hash(note.split_hash_key).value
            split = note.split.value if note.split else hashed_split
            overridden_split = "" if split == hashed_split else hashed_split
            rows.append((self._study.pk, patient_id, split, overridden_split, False))
        insert_rows(Patient, ["study_id", "external_id", "split", "default_split", "split_is_final"], rows)

    # Charts, splits and notes.

    def _filter_charts(self, notes: list[ParsedNote]) -> QuerySet[Chart]:
        chart_ids = ValueList({note.chart_id for note in notes}, "text")
        return Chart.objects.filter(study=self._study, external_id__in=chart_ids)

    def _get_or_create_charts(self, notes: list[ParsedNote], patients: dict[str, _StoredPatient]) -> dict[str, int]:
        """Return the primary key of the chart of each of `notes`, by chart id."""
        charts = self._filter_charts(notes)
        patient_pks_by_chart = dict(charts.values_list("external_id", "patient"))
        rows = []
        for note in notes:
            patient_pk = patients[note.patient_id].pk
            if note.chart_id not in patient_pks_by_chart:
                patient_pks_by_chart[note.chart_id] = patient_pk
                rows.append((self._study.pk, patient_pk, note.chart_id, 0))
            elif patient_pks_by_chart[note.chart_id] != patient_pk:
                raise note.row.build_error("its encounter already belongs to another patient")
        insert_rows(Chart, ["study_id", "patient_id", "external_id", "last_note_id"], rows)
        return dict(charts.values_list("external_id", "pk"))

    def _insert_split_assignments(self, notes: list[ParsedNote], patients: dict[str, _StoredPatient]) -> None:
        """Store the split of each of `notes` as an assignment, which `publish` applies."""
        if not notes:
            return
        chart_rows = self._filter_charts(notes).values_list("external_id", "patient", "pk")
        chart_pks = {(chart_id, patient_pk): chart_pk for chart_id, patient_pk, chart_pk in chart_rows}
        patient_pks = ValueList([patient.pk for patient in patients.values()])
        assignments = SplitAssignment.objects.filter(chart__patient__in=patient_pks)
        assigned_splits = dict(assignments.values_list("chart__patient", "split").distinct())
        rows = set()
        for note in notes:
            patient = patients.get(note.patient_id)
            if patient is None or note.split is None:
                continue
            split = patient.final_split or assigned_splits.setdefault(patient.pk, note.split.value)
            if split != note.split:
                raise note.row.build_error(f"its split is {note.split}, but its patient is already in {split}")
            if chart_pk := chart_pks.get((note.chart_id, patient.pk)):
                rows.add((chart_pk, self._source.pk, split))
        unique_columns = ["chart_id", "source_id"]
        insert_rows(SplitAssignment, [*unique_columns, "split"], sorted(rows), unique_columns=unique_columns)

    def _insert_notes(self, notes: list[ParsedNote], chart_pks: dict[str, int]) -> None:
        adapt_datetime = connection.ops.adapt_datetimefield_value
        columns: dict[str, list[Any]] = {
            "study_id": [self._study.pk] * len(notes),
            "source_id": [self._source.pk] * len(notes),
            "chart_id": [chart_pks[note.chart_id] for note in notes],
            "external_id": [note.note_id for note in notes],
            "encounter_id": [note.encounter_id for note in notes],
            "note_type": [note.note_type for note in notes],
            "written_at": [adapt_datetime(note.written_at.local) if note.written_at else None for note in notes],
            "digest": [note.digest for note in notes],
            "length": [len(note.text) for note in notes],
            "attributes": [json.dumps(note.attributes) for note in notes],
            "text": [note.text for note in notes],
        }
        insert_rows(Note, list(columns), zip(*columns.values(), strict=True))

    def _insert_offsets(self, notes: list[ParsedNote]) -> None:
        offsets = {
            note.note_id: note.written_at.utc_offset
            for note in notes
            if note.written_at and note.written_at.utc_offset is not None
        }
        if not offsets:
            return
        stored_notes = Note.objects.filter(study=self._study, external_id__in=ValueList(list(offsets), "text"))
        rows = [(pk, offsets[note_id]) for pk, note_id in stored_notes.values_list("pk", "external_id")]
        insert_rows(NoteOffset, ["note_id", "minutes"], rows)


def _reject_patient_ids(notes: list[ParsedNote], patient_ids: set[str], cause: str) -> None:
    for note in notes:
        if note.patient_id in patient_ids:
            raise note.row.build_error(cause)
