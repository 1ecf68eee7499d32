"""Reassembling notes that are exported as numbered rows, in any order and with earlier versions, as by Epic Clarity."""

import marshal
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import filterfalse, groupby, zip_longest
from math import isfinite
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from django.conf import settings

from chartreview.notes.dates import UnreadableDateError, parse_timestamp
from chartreview.notes.importing.join_report import JoinReport
from chartreview.notes.importing.line_separators import JoinDecision, JoinMethod, SeparatorDetector
from chartreview.notes.importing.options import LineSeparator, NoteImportOptions
from chartreview.notes.missing_values import is_missing
from chartreview.notes.tables import Table, TableRow

METHODS_BY_OPTION = {
    LineSeparator.NOTHING.value: JoinMethod.NOTHING,
    LineSeparator.SPACE.value: JoinMethod.SPACE,
    LineSeparator.LINE_BREAK.value: JoinMethod.LINE_BREAK,
}
SAMPLE_LENGTH = 500_000
"""The number of characters from which the file's words and line lengths are learned."""
MAX_FRAGMENT_LENGTH = 2
"""A marker this short, such as "." or "NA", can also be the end of a note that was cut into chunks."""

EARLIER_VERSION_REASON = "Skipped for being an earlier version of a note"
REPEATED_LINE_REASON = "Skipped for repeating a line of its note"
MISSING_LINES_REASON = "Imported, though line numbers are missing before it"


class _Line(NamedTuple):
    """A row of the table `lines` in the sort database."""

    row_number: int
    note_id: str
    version: float
    line_number: float
    text_length: int
    marshalled_cells: bytes


class LineJoiner:
    """Merges the rows of each note's latest version into one row. `columns` maps a meaning to its column index."""

    def __init__(
        self, table: Table, columns: Mapping[str, int], text_columns: Sequence[int], options: NoteImportOptions
    ) -> None:
        self.report = JoinReport()
        self._table = table
        self._text_columns = text_columns
        self._columns = columns
        self._options = options
        self._stored_row_count = 0
        self._processed_row_count = 0

    @property
    def fraction_joined(self) -> float:
        return self._processed_row_count / max(1, self._stored_row_count)

    def join_rows(self, rows: Iterable[TableRow]) -> Iterator[TableRow]:
        """Yield one row per note, in order of note id. `rows` are sorted on disk, since they may not fit in memory."""
        with _open_sort_database() as database:
            database.executemany("INSERT INTO lines VALUES (?, ?, ?, ?, ?, ?)", map(self._parse_line, rows))
            detector = SeparatorDetector(self._sample_notes(database))
            for _, note_lines in groupby(_read_sorted_lines(database), attrgetter("note_id")):
                yield self._merge_rows(self._select_latest_rows(note_lines), detector)

    def _sample_notes(self, database: sqlite3.Connection) -> Iterator[list[str]]:
        """Yield the lines of each of the first notes, up to `SAMPLE_LENGTH` characters."""
        sample = []
        sample_length = 0
        for line in _read_sorted_lines(database):
            sample.append(line)
            sample_length += line.text_length + 1
            if sample_length > SAMPLE_LENGTH:
                break
        for _, note_lines in groupby(sample, attrgetter("note_id", "version")):
            rows = {line.line_number: marshal.loads(line.marshalled_cells) for line in note_lines}
            for column in self._text_columns:
                yield [cells[column] for cells in rows.values()]

    def _parse_line(self, row: TableRow) -> _Line:
        self._stored_row_count += 1
        note_id = row.require_identifier(self._columns["note_id"], "note_id")
        version = self._parse_sort_key(row, "version")
        line_number = self._parse_sort_key(row, "line")
        text_length = sum(map(len, self._get_texts(row)))
        return _Line(row.number, note_id, version, line_number, text_length, marshal.dumps(row.cells))

    def _parse_sort_key(self, row: TableRow, meaning: str) -> float:
        """Parse a line number or a version, such as 2 or v2. A version can also be a date."""
        if meaning not in self._columns:
            return 0
        value = row.get_value(self._columns[meaning]) or "0"
        if value.isdecimal():
            return float(value)
        with suppress(ValueError):
            number = float(value.replace(",", ".").lstrip("vV"))
            if isfinite(number):
                return number
        if meaning == "version":
            with suppress(UnreadableDateError):
                if version_date := parse_timestamp(value, self._options.date_order):
                    return version_date.instant.timestamp()
        column_name = self._table.header[self._columns[meaning]]
        raise row.build_error(f"its {meaning} in the column “{column_name}” is not a number")

    def _select_latest_rows(self, lines: Iterable[_Line]) -> list[TableRow]:
        """Return the distinct rows of one note's latest version. `lines` has that version first, in line order."""
        rows: list[TableRow] = []
        previous: _Line | None = None
        note_length = 0
        max_length = settings.MAX_NOTE_LENGTH
        for line in lines:
            self._processed_row_count += 1
            if previous and line.version != previous.version:
                self._table.skipped.add(EARLIER_VERSION_REASON, line.row_number)
                continue
            row = TableRow(line.row_number, marshal.loads(line.marshalled_cells), self._table.header)
            if previous and line.line_number == previous.line_number:
                self._skip_repeated_line(row, original=rows[-1])
                continue
            expected_line_number = previous.line_number + 1 if previous else 1
            if line.line_number > expected_line_number:
                self._table.skipped.add(MISSING_LINES_REASON, row.number)
            note_length += line.text_length
            if note_length > max_length:
                raise row.build_error(f"its note is longer than {max_length:,} characters")
            rows.append(row)
            previous = line
        return rows

    def _skip_repeated_line(self, row: TableRow, original: TableRow) -> None:
        if self._get_texts(row) != self._get_texts(original):
            raise row.build_error(
                f"row {original.number} has the same note and line, but other text. "
                "Choose the column that tells their versions apart"
            )
        self._table.skipped.add(REPEATED_LINE_REASON, row.number)

    def _merge_rows(self, rows: list[TableRow], detector: SeparatorDetector) -> TableRow:
        first_row = rows[0]
        first_row.cells += [""] * (len(self._table.header) - len(first_row.cells))
        if len(rows) == 1:
            return first_row
        self._validate_single_patient(rows)
        # Some exports fill the other columns in only one of a note's rows, so take each column's first value.
        columns = zip_longest(*(row.cells for row in rows), fillvalue="")
        cells = [next(filterfalse(is_missing, values), "") for values in columns]
        for column in self._text_columns:
            cells[column] = self._join_texts(first_row.number, [row.cells[column] for row in rows], detector)
        return TableRow(first_row.number, cells, self._table.header)

    def _validate_single_patient(self, rows: list[TableRow]) -> None:
        column = self._columns.get("patient_id")
        if column is None or len({row.cells[column] for row in rows}) == 1:
            return
        first_rows = {row.get_identifier(column, "patient_id"): row for row in reversed(rows)}
        first_rows.pop("", None)
        if len(first_rows) > 1:
            row, other_row, *_ = first_rows.values()
            raise row.build_error(f"row {other_row.number} has the same note id, but another patient")

    def _join_texts(self, row_number: int, cells: list[str], detector: SeparatorDetector) -> str:
        lines = ["" if is_missing(cell) and not cell.isspace() else cell for cell in cells]
        if not any(lines):
            return ""
        if self._options.join_lines:
            decision = JoinDecision.from_method(METHODS_BY_OPTION[self._options.join_lines], lines)
        else:
            decision = detector.decide(lines)
        if not decision.separators[-1] and lines[-2][-1:].strip() and len(cells[-1]) <= MAX_FRAGMENT_LENGTH:
            lines[-1] = cells[-1]
        self.report.add(row_number, lines, decision)
        return decision.join(lines)

    def _get_texts(self, row: TableRow) -> list[str]:
        return [row.cells[column] for column in self._text_columns]


@contextmanager
def _open_sort_database() -> Iterator[sqlite3.Connection]:
    with tempfile.TemporaryDirectory() as directory, closing(sqlite3.connect(Path(directory, "lines"))) as database:
        database.executescript(
            """
            PRAGMA journal_mode = OFF;
            PRAGMA synchronous = OFF;
            CREATE TABLE lines (
                row_number INTEGER PRIMARY KEY, note_id, version, line_number, text_length, marshalled_cells
            );
            CREATE INDEX line_order ON lines (note_id, version DESC, line_number);
            """
        )
        yield database


def _read_sorted_lines(database: sqlite3.Connection) -> Iterator[_Line]:
    """Return the lines by note, with each note's latest version first."""
    return map(_Line._make, database.execute("SELECT * FROM lines ORDER BY note_id, version DESC, line_number"))
