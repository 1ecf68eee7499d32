"""The preview that every kind of upload returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from chartreview.notes.tables import Table, TableRow

MAX_PREVIEW_ROWS = 2000
SAMPLE_ROW_COUNT = 3
MAX_SAMPLE_LENGTH = 90


@dataclass
class ColumnPreview:
    name: str
    meaning: str
    samples: list[str] = field(default_factory=list)


@dataclass
class ValuePreview:
    value: str
    meaning: str
    """Empty until the admin has chosen one."""


@dataclass
class ImportPreview:
    """The result of reading the start of a file. The API returns these fields, so their names are public."""

    format: str
    columns: list[ColumnPreview]
    problem: str = ""
    """The error that would stop the import, if any."""
    remarks: list[str] = field(default_factory=list)
    asks: list[str] = field(default_factory=list)
    """The names of the import options that apply to this file."""
    note_types: list[str] = field(default_factory=list)
    first_text: str = ""
    """The start of the first note."""
    values: list[ValuePreview] = field(default_factory=list)
    """The distinct values in a file of labels that are not recognized, or that the admin has given a meaning."""


def build_columns(table: Table, meanings: Sequence[str], rows: Sequence[TableRow]) -> list[ColumnPreview]:
    """Return the named columns of `table`, with sample values from the first `rows`."""
    columns = []
    for index, (name, meaning) in enumerate(zip(table.header, meanings, strict=True)):
        if name:
            cells = [row.cells[index] for row in rows[:SAMPLE_ROW_COUNT] if index < len(row.cells)]
            columns.append(ColumnPreview(name, meaning, [cell[:MAX_SAMPLE_LENGTH] for cell in cells]))
    return columns
