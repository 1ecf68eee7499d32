"""A file of any format as a table whose columns have meanings, such as `note_id` or `text`."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO

from chartreview.lib.exceptions import UserError
from chartreview.notes.columns import COLUMN_ALIASES, detect_layout, normalize_name
from chartreview.notes.formats.base import RawTable
from chartreview.notes.formats.registry import read_table
from chartreview.notes.missing_values import MISSING_MARKERS, is_missing_identifier
from chartreview.notes.models import MAX_ID_LENGTH

MAX_COLUMNS = 2000
ROWS_PER_PROGRESS_REPORT = 200
IGNORE_MEANING = "ignore"

# The ways in which a spreadsheet alters an id: 7.0, ="007" and 1.2E+11.
TRAILING_ZEROS_PATTERN = re.compile(r"\A(\d+)[.,]0+\Z")
TEXT_FORMULA_PATTERN = re.compile(r'\A="(.*)"\Z')
SCIENTIFIC_NOTATION_PATTERN = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)
ALTERED_ID_PREFILTER = re.compile(r"[.,=]")

type ColumnAliases = Mapping[str, Sequence[str]]


@dataclass(slots=True)
class TableRow:
    number: int
    """The row number that a spreadsheet would show."""
    cells: list[str]
    header: Sequence[str] = ()
    """The names of the columns, for error messages."""

    def get_value(self, column: int | None) -> str:
        """Return the stripped cell, or "" if `column` is None or the cell is one of `MISSING_MARKERS`."""
        value = "" if column is None else self.cells[column].strip()
        return "" if value in MISSING_MARKERS else value

    def get_identifier(self, column: int | None, name: str) -> str:
        """Return the cell as an id, or "" if it is missing. `name` is for error messages.

        An id stays text, so that 007 differs from 7.
        """
        value = self.get_value(column)
        if ALTERED_ID_PREFILTER.search(value):
            value = TEXT_FORMULA_PATTERN.sub(r"\1", value)
            value = TRAILING_ZEROS_PATTERN.sub(r"\1", value)
            if SCIENTIFIC_NOTATION_PATTERN.fullmatch(value):
                subject = self._describe_column(column, name)
                raise self.build_error(
                    f"a spreadsheet has rounded {subject}, as in 1.2E+11. Export that column as text"
                )
        if len(value) > MAX_ID_LENGTH:
            raise self.build_error(f"{self._describe_column(column, name)} is longer than {MAX_ID_LENGTH} characters")
        return "" if is_missing_identifier(value) else value

    def require_identifier(self, column: int, name: str) -> str:
        if value := self.get_identifier(column, name):
            return value
        detail = ": the cell holds a code for a missing value" if self.cells[column].strip() else ""
        raise self.build_error(f"{self._describe_column(column, name)} is empty{detail}")

    def build_error(self, cause: str) -> UserError:
        return build_row_error(self.number, cause)

    def _describe_column(self, column: int | None, meaning: str) -> str:
        """Return `meaning`, followed by the name of `column` if that differs from it."""
        if column is None or not self.header or normalize_name(self.header[column]) == normalize_name(meaning):
            return meaning
        return f"{meaning} (the column “{self.header[column]}”)"


class Table:
    """The rows of a file, which can be iterated once.

    A column's meaning is inferred from its name, unless `meaning_overrides` maps that name to a meaning.
    """

    def __init__(self, file: IO[bytes] | RawTable, meaning_overrides: Mapping[str, str] | None = None) -> None:
        self.raw_table = file if isinstance(file, RawTable) else read_table(file)
        self.skipped = self.raw_table.skipped
        self.header = self.raw_table.header
        self.header[:] = [name.strip() for name in self.header]  # in place, because the reader may append to it
        self._validate_column_count()
        self._columns_by_name = _index_columns(self.header)
        self.override_meanings(meaning_overrides or {})
        self.layout = detect_layout(self.header)

    def __iter__(self) -> Iterator[TableRow]:
        """Yield the rows, padded to the width of the header. Blank rows and repeated headers are omitted."""
        required_width = max((index + 1 for index, name in enumerate(self.header) if name), default=0)
        for number, cells in self.raw_table.rows:
            if _is_blank(cells) or _is_repeated_header(cells, self.header):
                continue
            self._validate_column_count()
            extra_cells = cells[len(self.header) :]
            if len(cells) < required_width or not _is_blank(extra_cells):
                raise build_row_error(
                    number,
                    f"it has {len(cells)} cells where the header has {required_width}. "
                    "Text with a separator or a line break in it must be in double quotes",
                )
            cells += [""] * (len(self.header) - len(cells))
            yield TableRow(number, cells, self.header)

    @property
    def fraction_read(self) -> float:
        return self.raw_table.get_fraction_read()

    def override_meanings(self, meanings_by_name: Mapping[str, str]) -> None:
        """Replace `meaning_overrides`, which is keyed by column index."""
        self.meaning_overrides = {self._get_column(name): meaning for name, meaning in meanings_by_name.items()}

    def find_columns(self, meaning: str, aliases: ColumnAliases = COLUMN_ALIASES) -> list[int]:
        """Return the columns that were given `meaning` or, if none was, those whose names imply it, by priority."""
        names = aliases.get(meaning, ())
        inferred_columns = [self._columns_by_name[name] for name in names if name in self._columns_by_name]
        candidates = dict.fromkeys([*inferred_columns, *self.meaning_overrides])
        if overridden_columns := [column for column in candidates if self.meaning_overrides.get(column) == meaning]:
            return overridden_columns
        return [column for column in inferred_columns if column not in self.meaning_overrides]

    def find_column(self, meaning: str, aliases: ColumnAliases = COLUMN_ALIASES) -> int | None:
        columns = self.find_columns(meaning, aliases)
        return columns[0] if columns else None

    def require_column(self, meaning: str, aliases: ColumnAliases = COLUMN_ALIASES) -> int:
        column = self.find_column(meaning, aliases)
        if column is None:
            raise build_missing_column_error(meaning)
        return column

    def validate_overrides(self, allowed_meanings: Collection[str]) -> None:
        for meaning in self.meaning_overrides.values():
            if meaning not in allowed_meanings:
                raise UserError(f"A column can be read as {', '.join(allowed_meanings)}, but not as “{meaning}”.")

    def validate_unique_meanings(self, repeatable: Collection[str]) -> None:
        """Reject two columns that were given the same meaning, unless that meaning is in `repeatable`."""
        first_columns: dict[str, int] = {}
        for column, meaning in self.meaning_overrides.items():
            first_column = first_columns.setdefault(meaning, column)
            if first_column != column and meaning not in repeatable:
                raise UserError(
                    f"Only one column can be read as {meaning}, but both “{self.header[first_column]}” and "
                    f"“{self.header[column]}” are. Choose another meaning for one of them."
                )

    def _get_column(self, name: str) -> int:
        column = self._columns_by_name.get(normalize_name(name))
        if column is None:
            raise UserError(f"The file has no column named “{name}”.")
        return column

    def _validate_column_count(self) -> None:
        if len(self.header) > MAX_COLUMNS:
            raise UserError(f"The file has more than {MAX_COLUMNS:,} columns.")


def describe_format(table: Table) -> str:
    """Return a name such as "CSV" or "OMOP NOTE, as Parquet"."""
    return f"{table.layout}, as {table.raw_table.format}" if table.layout else table.raw_table.format


def iterate_with_progress(rows: Iterable[TableRow], on_progress: Callable[[], None]) -> Iterator[TableRow]:
    """Yield `rows`, and call `on_progress` once per `ROWS_PER_PROGRESS_REPORT` of them."""
    for index, row in enumerate(rows):
        if index % ROWS_PER_PROGRESS_REPORT == 0:
            on_progress()
        yield row


def build_row_error(row_number: int, cause: str) -> UserError:
    return UserError(f"Row {row_number}: {cause}.")


def build_missing_column_error(meaning: str) -> UserError:
    return UserError(f"The file needs a column named {meaning}, or another chosen in its place.")


def _index_columns(header: Sequence[str]) -> dict[str, int]:
    """Return the index of each named column by its normalised name, and reject two equal names."""
    columns_by_name: dict[str, int] = {}
    for column, name in enumerate(header):
        if not name:
            continue
        first_column = columns_by_name.setdefault(normalize_name(name), column)
        if first_column != column:
            raise UserError(f"Two columns have the same name: numbers {first_column + 1} and {column + 1}.")
    return columns_by_name


def _is_blank(cells: Sequence[str]) -> bool:
    return not any(map(str.strip, cells))


def _is_repeated_header(cells: Sequence[str], header: Sequence[str]) -> bool:
    """Return whether `cells` equal `header`, as happens where files were concatenated."""
    return len(header) > 1 and cells[1:] == header[1:] and cells[0].lstrip("\N{BYTE ORDER MARK}") == header[0]
