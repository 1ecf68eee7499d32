"""Importing a roster of encounters. In this module `_pk` is a primary key and `_id` is an external id."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Self

from django.db import connection

from chartreview.lib.db.bulk import insert_rows
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.db.postgresql import update_planner_statistics
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.dates import UnreadableDateError, detect_date_order, parse_timestamp
from chartreview.notes.missing_values import is_missing_identifier, is_missing_or_unknown
from chartreview.notes.models import MAX_ID_LENGTH, Import, Patient, Split
from chartreview.notes.patients import PLACEHOLDER_COLLISION, find_placeholder_ids, link_charts_to_roster
from chartreview.notes.queries import get_published_notes
from chartreview.notes.tables import Table, TableRow, build_row_error
from chartreview.records.importing.ages import parse_age
from chartreview.records.importing.columns import RECORD_COLUMN_ALIASES
from chartreview.records.importing.numbers import parse_number
from chartreview.records.models import Encounter, RosterEntry, normalize_sex
from chartreview.records.queries import count_encounters_without_notes
from chartreview.studies.models import Study

FIELDS_BY_MEANING = {
    "admitted_at": ("admitted_at", "admitted_utc_offset"),
    "age": ("age",),
    "anchor_age": ("age",),
    "anchor_year": (),
    "sex": ("sex",),
}
"""The fields of `EncounterDetails` that a column of each meaning sets."""


class EncounterDetails(NamedTuple):
    """The field names are also fields of `Encounter`, and the stored keys of `RosterEntry.details`."""

    admitted_at: datetime | None = None
    age: float | None = None
    sex: str = ""
    admitted_utc_offset: int | None = None

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        admitted_at = datetime.fromisoformat(data["admitted_at"]) if data.get("admitted_at") else None
        return cls(admitted_at, data.get("age"), data.get("sex", ""), data.get("admitted_utc_offset"))

    def serialize(self, field_names: Collection[str]) -> str:
        """Return the fields `field_names` as JSON text."""
        return json.dumps({name: getattr(self, name) for name in field_names}, default=datetime.isoformat)


def upsert_encounters(
    study: Study, encounters: Iterable[tuple[str, int, EncounterDetails]], preserved_fields: Sequence[str] = ()
) -> None:
    """Insert or update `encounters`, each of which is (encounter id, patient's primary key, details).

    An existing encounter keeps its values of `preserved_fields`.
    """
    adapt_datetime = connection.ops.adapt_datetimefield_value
    rows = (
        (study.pk, encounter_id, patient_pk, adapt_datetime(details.admitted_at), *details[1:])
        for encounter_id, patient_pk, details in encounters
    )
    columns = ["study_id", "external_id", "patient_id", *EncounterDetails._fields]
    insert_rows(
        Encounter, columns, rows, unique_columns=["study_id", "external_id"], preserved_columns=preserved_fields
    )


class RosterFile:
    """The parsed rows of a roster. For an existing encounter, it updates only the details that it has columns for."""

    def __init__(self, study: Study, table: Table, rows: Iterable[TableRow], date_order: str) -> None:
        self._study = study
        self._encounter_column = table.require_column("encounter_id", RECORD_COLUMN_ALIASES)
        self._patient_column = table.require_column("patient_id", RECORD_COLUMN_ALIASES)
        self._detail_columns = {name: table.find_column(name, RECORD_COLUMN_ALIASES) for name in FIELDS_BY_MEANING}
        meanings = {name for name, column in self._detail_columns.items() if column is not None}
        self._uses_anchor_age = "anchor_age" in meanings and "age" not in meanings
        if self._uses_anchor_age and not {"anchor_year", "admitted_at"} <= meanings:
            raise UserError(
                "anchor_age is the age in anchor_year, so the age at admission also needs the columns anchor_year and "
                "admitted_at. Add them, or choose another meaning for anchor_age."
            )
        self._present_fields = sorted({name for meaning in meanings for name in FIELDS_BY_MEANING[meaning]})

        # All three are keyed by encounter id.
        self._patient_ids: dict[str, str] = {}
        self._details: dict[str, EncounterDetails] = {}
        self._row_numbers: dict[str, int] = {}

        rows = list(rows)
        date_order = date_order or detect_date_order(row.get_value(self._detail_columns["admitted_at"]) for row in rows)
        for row in rows:
            self._add_row(row, date_order)
        self._stored_encounters = study.encounters.filter(external_id__in=ValueList(list(self._details), "text"))

    def preview(self) -> list[str]:
        """Return sentences on what `store` would do. Reject an encounter that has another patient in the study."""
        self._validate_patients()
        stored_details = self._get_stored_details()
        report = [f"New: {format_count(len(self._details) - len(stored_details), 'encounter')}."]
        if stored_details:
            report.append(
                f"Already in the study: {format_count(len(stored_details), 'encounter')}, "
                f"of which {self._count_changed_encounters(stored_details):,} would get other details."
            )
        return report

    def store(self, source: Import) -> list[str]:
        """Write the encounters as rows of `source`, and return the report. Call it under the study's lock."""
        self._validate_patients()
        previous_details = self._get_stored_details()
        self._insert_baseline_entries()
        self._upsert_encounters()
        self._insert_entries(source)
        update_planner_statistics(Patient, Encounter, RosterEntry)
        self._reject_placeholder_collisions()
        moved_count = link_charts_to_roster(self._study)

        report = [f"Added {format_count(len(self._details) - len(previous_details), 'encounter')}."]
        if changed_count := self._count_changed_encounters(previous_details):
            report.append(f"Changed the details of {format_count(changed_count, 'encounter')}.")
        if moved_count:
            report.append(f"Given the roster’s patient: {format_count(moved_count, 'chart')}.")
        without_notes_count = count_encounters_without_notes(self._study)
        report.append(f"Without notes, and so neither labelled nor scored: {without_notes_count:,}.")
        return report

    def _add_row(self, row: TableRow, date_order: str) -> None:
        encounter_id = row.require_identifier(self._encounter_column, "encounter_id")
        patient_id = row.require_identifier(self._patient_column, "patient_id")
        if self._patient_ids.setdefault(encounter_id, patient_id) != patient_id:
            raise row.build_error("an earlier row gives this encounter to another patient")
        details = self._parse_details(row, date_order)
        if self._details.setdefault(encounter_id, details) != details:
            raise row.build_error("an earlier row gives this encounter other details")
        self._row_numbers.setdefault(encounter_id, row.number)

    def _parse_details(self, row: TableRow, date_order: str) -> EncounterDetails:
        cells = {name: row.get_value(column) for name, column in self._detail_columns.items()}
        try:
            timestamp = parse_timestamp(cells["admitted_at"], date_order)
        except UnreadableDateError:
            raise row.build_error("its admission time cannot be read. Write it as 2024-03-31 14:00") from None
        admitted_at, utc_offset = timestamp or (None, None)
        if self._uses_anchor_age:
            age = _compute_age_from_anchor(row, cells, admitted_at)
        else:
            age = _read_age(row, cells["age"])
        sex = "" if is_missing_or_unknown(cells["sex"]) else normalize_sex(cells["sex"])
        return EncounterDetails(admitted_at, age, sex[:MAX_ID_LENGTH], utc_offset)

    def _validate_patients(self) -> None:
        """Reject an encounter that an earlier roster, or a note with a patient id, gives to another patient."""
        notes = get_published_notes(self._study).filter(
            source__without_patients=None, encounter_id__in=ValueList(list(self._details), "text")
        )
        stored_pairs_by_origin = {
            "an earlier roster": self._stored_encounters.values_list("external_id", "patient__external_id"),
            "a note": notes.values_list("encounter_id", "chart__patient__external_id"),
        }
        for origin, pairs in stored_pairs_by_origin.items():
            conflicting_rows = [
                self._row_numbers[encounter_id]
                for encounter_id, patient_id in pairs
                if self._patient_ids[encounter_id] != patient_id
            ]
            if conflicting_rows:
                raise build_row_error(min(conflicting_rows), f"{origin} gives its encounter to another patient")

    def _reject_placeholder_collisions(self) -> None:
        colliding_ids = find_placeholder_ids(self._study, set(self._patient_ids.values()))
        for encounter_id, patient_id in self._patient_ids.items():
            if patient_id in colliding_ids:
                raise build_row_error(self._row_numbers[encounter_id], PLACEHOLDER_COLLISION)

    def _get_stored_details(self) -> dict[str, EncounterDetails]:
        rows = self._stored_encounters.values_list("external_id", *EncounterDetails._fields)
        return {encounter_id: EncounterDetails(*values) for encounter_id, *values in rows}

    def _count_changed_encounters(self, stored_details: Mapping[str, EncounterDetails]) -> int:
        changed_count = 0
        for encounter_id, old_details in stored_details.items():
            new_details = self._details[encounter_id]
            if any(getattr(old_details, name) != getattr(new_details, name) for name in self._present_fields):
                changed_count += 1
        return changed_count

    def _insert_baseline_entries(self) -> None:
        """Give an entry to each encounter that an earlier release stored without one, so that undo can restore it."""
        field_names = EncounterDetails._fields
        encounter_rows = self._stored_encounters.filter(roster_entries=None).values_list("pk", *field_names)
        rows = ((pk, EncounterDetails(*values).serialize(field_names)) for pk, *values in encounter_rows)
        insert_rows(RosterEntry, ["encounter_id", "details"], rows)

    def _upsert_encounters(self) -> None:
        patient_pks = self._get_or_create_patients()
        encounters = (
            (encounter_id, patient_pks[self._patient_ids[encounter_id]], details)
            for encounter_id, details in self._details.items()
        )
        absent_fields = [name for name in EncounterDetails._fields if name not in self._present_fields]
        upsert_encounters(self._study, encounters, preserved_fields=absent_fields)

    def _insert_entries(self, source: Import) -> None:
        rows = (
            (encounter_pk, source.pk, self._details[encounter_id].serialize(self._present_fields))
            for encounter_id, encounter_pk in self._stored_encounters.values_list("external_id", "pk")
        )
        insert_rows(RosterEntry, ["encounter_id", "source_id", "details"], rows)

    def _get_or_create_patients(self) -> dict[str, int]:
        """Return the primary key of each patient of the study by patient id, including the roster's new patients."""
        patients = self._study.patients
        new_ids = set(self._patient_ids.values()) - set(patients.values_list("external_id", flat=True))
        new_patients = (
            Patient(study=self._study, external_id=patient_id, split=Split.from_hash(patient_id))
            for patient_id in sorted(new_ids)
        )
        Patient.objects.bulk_create(new_patients, ignore_conflicts=True)  # an import of notes may add them too
        return dict(patients.values_list("external_id", "pk"))


def _read_age(row: TableRow, cell: str) -> float | None:
    age = parse_age(cell)
    if age is None and not is_missing_identifier(cell):
        raise row.build_error("its age is not a number of years")
    return age


def _compute_age_from_anchor(row: TableRow, cells: Mapping[str, str], admitted_at: datetime | None) -> float | None:
    """Return the age at admission. MIMIC-IV gives a patient's age in one year, which can be far from an admission."""
    anchor_age = _read_age(row, cells["anchor_age"])
    anchor_year = parse_number(cells["anchor_year"])
    if anchor_year is None and not is_missing_identifier(cells["anchor_year"]):
        raise row.build_error("its anchor year is not a number")
    if anchor_age is None or anchor_year is None or admitted_at is None:
        return None
    return anchor_age + admitted_at.year - anchor_year
