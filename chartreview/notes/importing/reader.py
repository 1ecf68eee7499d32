"""Parsing the rows of a table into notes, without using the database."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from chartreview.lib.exceptions import UserError
from chartreview.notes.columns import normalize_name
from chartreview.notes.dates import AmbiguousDatesError, DateOrderConflictError, UnreadableDateError, parse_timestamp
from chartreview.notes.importing.line_joining import LineJoiner
from chartreview.notes.importing.options import (
    ATTRIBUTE_MEANING,
    NOTE_COLUMN_MEANINGS,
    REPEATABLE_MEANINGS,
    NoteImportOptions,
)
from chartreview.notes.importing.text_columns import TextColumns
from chartreview.notes.importing.validity import ValidityChecker
from chartreview.notes.models import MAX_ID_LENGTH, Split, compute_digest
from chartreview.notes.tables import (
    IGNORE_MEANING,
    TRAILING_ZEROS_PATTERN,
    Table,
    TableRow,
    build_missing_column_error,
    iterate_with_progress,
)
from chartreview.notes.timestamps import Timestamp
from chartreview.studies.models import ChartUnit

GENERATED_ID_LENGTH = 16
SPLITS_BY_NAME = {"train": Split.TRAIN, "training": Split.TRAIN, "test": Split.TEST, "testing": Split.TEST, "": None}
OMOP_KEY_COLUMNS = (normalize_name("visit_occurrence_id"), normalize_name("note_class_concept_id"))
"""In these columns, 0 means that there is no visit or no matching concept."""

EMPTY_TEXT_REASON = "Skipped for having no text"
OTHER_NOTE_TYPE_REASON = "Skipped for being of a note type that was not chosen"
NO_ENCOUNTER_REASON = "Skipped for belonging to no encounter"
UNREADABLE_DATE_REASON = "Imported with no date, because it could not be read"


@dataclass(slots=True)
class ParsedNote:
    """A note that is ready to be stored. Its ids are external ids."""

    row: TableRow
    note_id: str
    chart_id: str
    patient_id: str
    """The chart's id, as a placeholder, if the file has no patient column."""
    encounter_id: str
    note_type: str
    written_at: Timestamp | None
    split: Split | None
    split_hash_key: str
    """The value whose hash gives a new patient's default split."""
    attributes: dict[str, str]
    text: str
    digest: str


def get_note_column_meanings(table: Table, unit: str) -> list[str]:
    """Return the meaning of each column of `table`, in a study whose `ChartUnit` is `unit`."""
    table.validate_overrides(NOTE_COLUMN_MEANINGS)
    meanings = [
        table.meaning_overrides.get(column, ATTRIBUTE_MEANING if name else IGNORE_MEANING)
        for column, name in enumerate(table.header)
    ]
    for meaning in NOTE_COLUMN_MEANINGS:
        # Versions cause rows to be dropped, so a column's name implies one only if the notes have numbered lines.
        if meaning == "version" and table.find_column("line") is None:
            continue
        columns = table.find_columns(meaning)
        # Several columns make one text only if the user chose them, since a second one may be a copy in RTF.
        is_repeatable = meaning in REPEATABLE_MEANINGS and meaning != "text"
        for column in columns if is_repeatable else columns[:1]:
            meanings[column] = meaning

    # ChartReview's own exports have a chart_id column, which holds the encounter id if charts are encounters.
    chart_column = table.find_column("chart_id")
    if chart_column is not None:
        is_encounter_id = unit == ChartUnit.ENCOUNTER and "encounter_id" not in meanings
        meanings[chart_column] = "encounter_id" if is_encounter_id else IGNORE_MEANING
    return meanings


class NoteReader:
    """Parses the rows of `table`, and records those that it skips in `table.skipped`."""

    def __init__(self, table: Table, unit: str, options: NoteImportOptions) -> None:
        self.table = table
        self._unit = unit
        self._options = options
        self._meanings = get_note_column_meanings(table, unit)
        table.validate_unique_meanings(REPEATABLE_MEANINGS)
        self._columns = {meaning: column for column, meaning in enumerate(self._meanings)}
        self._date_columns = table.find_columns("written_at")
        self._included_note_types = set(map(normalize_name, options.note_types))
        self._validity_checker = ValidityChecker(table)
        text_columns = self._list_columns("text")
        self._text_columns = TextColumns(table.header, text_columns)
        self._attribute_columns = self._list_columns(ATTRIBUTE_MEANING, "status")
        self._omop_key_columns = {
            column for column, name in enumerate(table.header) if normalize_name(name) in OMOP_KEY_COLUMNS
        }
        self._title_column = table.find_column("note_title", {"note_title": [normalize_name("note_title")]})
        has_multirow_notes = "line" in self._columns or "version" in self._columns
        self._joiner = LineJoiner(table, self._columns, text_columns, options) if has_multirow_notes else None
        self._validate_required_columns()

    @property
    def has_patient_ids(self) -> bool:
        return "patient_id" in self._columns

    @property
    def fraction_read(self) -> float:
        if self._joiner:
            return (self.table.fraction_read + self._joiner.fraction_joined) / 2
        return self.table.fraction_read

    def list_remarks(self, *, with_excerpts: bool = False) -> list[str]:
        """Return sentences on how the file is read. Only the preview may pass `with_excerpts`, which quotes notes."""
        remarks = [*self.table.raw_table.remarks, *self._text_columns.remarks]
        if self._joiner:
            remarks += self._joiner.report.describe(with_excerpts=with_excerpts)
        if "note_id" not in self._columns:
            remarks.append("The file has no column of note ids, so each note gets one made from its content.")
        if not self.has_patient_ids:
            exception = ", unless the roster lists its encounter" if "encounter_id" in self._columns else ""
            remarks.append(
                f"The file has no patient column, so each {self._unit} counts as its own patient{exception}."
            )
        return remarks

    def iterate_rows(self, on_progress: Callable[[], None]) -> Iterator[TableRow]:
        """Return one row per note of the table, with its lines joined."""
        rows = iterate_with_progress(self.table, on_progress)
        return iterate_with_progress(self.join_lines(rows), on_progress) if self._joiner else rows

    def join_lines(self, rows: Iterable[TableRow]) -> Iterable[TableRow]:
        return self._joiner.join_rows(rows) if self._joiner else rows

    def parse_note(self, row: TableRow) -> ParsedNote | None:
        """Return the note in `row`, or None if the row is skipped."""
        if reason := self._find_skip_reason(row):
            self.table.skipped.add(reason, row.number)
            return None
        text = self._text_columns.parse_text(row)
        if not text or text.isspace():
            self.table.skipped.add(EMPTY_TEXT_REASON, row.number)
            return None

        digest = compute_digest(text)
        attributes = self._parse_attributes(row)
        patient_id = self._parse_id(row, "patient_id")
        encounter_id = self._parse_encounter_id(row)
        written_at = self._parse_written_at(row, attributes)
        note_id = self._parse_id(row, "note_id")
        if not note_id:
            instant = written_at.instant if written_at else None
            note_id = compute_digest(f"{patient_id} {encounter_id} {instant} {digest}")[:GENERATED_ID_LENGTH]
        chart_id = {"note": note_id, "encounter": encounter_id, "patient": patient_id}[self._unit]
        # Without patient ids, hashing the text at least keeps identical notes in the same split.
        placeholder_hash_key = digest if self._unit == ChartUnit.NOTE else chart_id
        return ParsedNote(
            row=row,
            note_id=note_id,
            chart_id=chart_id,
            patient_id=patient_id or chart_id,
            encounter_id=encounter_id,
            note_type=self.parse_note_type(row),
            written_at=written_at,
            split=self._parse_split(row),
            split_hash_key=patient_id or placeholder_hash_key,
            attributes=attributes,
            text=text,
            digest=digest,
        )

    def parse_note_type(self, row: TableRow) -> str:
        column = self._columns.get("note_type")
        note_type = row.get_value(column)
        if column in self._omop_key_columns:
            note_type = TRAILING_ZEROS_PATTERN.sub(r"\1", note_type)
            if note_type in ("", "0"):
                note_type = row.get_value(self._title_column)
        return note_type[:MAX_ID_LENGTH]

    def _list_columns(self, *meanings: str) -> list[int]:
        return [column for column, meaning in enumerate(self._meanings) if meaning in meanings]

    def _validate_required_columns(self) -> None:
        required_meanings = ["text"]
        if self._unit != ChartUnit.NOTE:
            required_meanings.append(f"{self._unit}_id")
        if self._included_note_types:
            required_meanings.append("note_type")
        if self._joiner:
            required_meanings.append("note_id")
        for meaning in required_meanings:
            if meaning not in self._columns:
                raise build_missing_column_error(meaning)

    def _find_skip_reason(self, row: TableRow) -> str | None:
        if reason := self._validity_checker.find_skip_reason(row):
            self._record_withdrawn_id(row)
            return reason
        if self._included_note_types and normalize_name(self.parse_note_type(row)) not in self._included_note_types:
            return OTHER_NOTE_TYPE_REASON
        if self._unit == ChartUnit.ENCOUNTER and not self._parse_encounter_id(row):
            return NO_ENCOUNTER_REASON
        return None

    def _record_withdrawn_id(self, row: TableRow) -> None:
        with suppress(UserError):  # a row that is skipped needs no valid id
            note_id = row.get_identifier(self._columns.get("note_id"), "note_id")
            self.table.raw_table.withdrawn_ids.setdefault(note_id, row.number)

    def _parse_id(self, row: TableRow, meaning: str) -> str:
        """Return "" if the file has no column with `meaning`. If it has one, the cell must not be empty."""
        return row.require_identifier(self._columns[meaning], meaning) if meaning in self._columns else ""

    def _parse_encounter_id(self, row: TableRow) -> str:
        column = self._columns.get("encounter_id")
        encounter_id = row.get_identifier(column, "encounter_id")
        return "" if encounter_id == "0" and column in self._omop_key_columns else encounter_id

    def _parse_split(self, row: TableRow) -> Split | None:
        name = row.get_value(self._columns.get("split")).lower()
        if name not in SPLITS_BY_NAME:
            raise row.build_error("split must be train, test or empty")
        return SPLITS_BY_NAME[name]

    def _parse_written_at(self, row: TableRow, attributes: dict[str, str]) -> Timestamp | None:
        """Parse the first date cell that is not blank. If it is unreadable, keep its text in `attributes`.

        There can be several date columns: MIMIC gives a discharge summary a CHARTDATE but no CHARTTIME.
        """
        for column in self._date_columns:
            try:
                written_at = parse_timestamp(row.cells[column], self._options.date_order)
            except AmbiguousDatesError:
                raise row.build_error(
                    f"the day and the month in the column “{self.table.header[column]}” could be swapped. "
                    "Choose the date order: day-first or month-first"
                ) from None
            except DateOrderConflictError:
                raise row.build_error(
                    f"the date in the column “{self.table.header[column]}” cannot be read "
                    f"{self._options.date_order.replace('-', ' ')}. Choose the other date order or, "
                    "if the file has dates in both, write them all as 2024-03-31"
                ) from None
            except UnreadableDateError:
                attributes[self.table.header[column]] = row.cells[column].strip()
                self.table.skipped.add(UNREADABLE_DATE_REASON, row.number)
                return None
            if written_at:
                return written_at
        return None

    def _parse_attributes(self, row: TableRow) -> dict[str, str]:
        header = self.table.header
        late_json_columns = range(len(self._meanings), len(row.cells))
        columns = chain(self._attribute_columns, late_json_columns)
        return {header[column]: value for column in columns if (value := row.get_value(column))}
