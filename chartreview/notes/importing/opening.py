"""Opening a file of notes as a table, and detecting its date order."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from chartreview.notes.dates import YEAR_LAST_PATTERN, detect_date_order
from chartreview.notes.formats.archives import read_directory
from chartreview.notes.importing.options import NoteImportOptions
from chartreview.notes.tables import Table, TableRow
from chartreview.notes.uploads.inputs import ImportInput

DATE_SAMPLE_ROWS = 2000


def open_note_table(import_input: ImportInput, options: NoteImportOptions) -> Table:
    if isinstance(import_input, Path):
        return Table(read_directory(import_input), options.columns)
    return Table(import_input, options.columns)


def resolve_date_order(
    import_input: ImportInput, options: NoteImportOptions, max_row_count: int | None = None
) -> NoteImportOptions:
    """Return `options` with the date order that the file's dates determine, if it is needed and not set.

    Rows after the first `DATE_SAMPLE_ROWS` are read only if the dates in those are ambiguous, and none after
    `max_row_count`.
    """
    table = open_note_table(import_input, options)
    if options.date_order or table.raw_table.has_iso_dates or not table.find_columns("written_at"):
        return options
    table.raw_table.is_sampled = True
    rows = islice(table, max_row_count)
    sample = list(iterate_date_cells(table, islice(rows, DATE_SAMPLE_ROWS)))
    if not any(map(YEAR_LAST_PATTERN.match, sample)):
        return options
    date_order = detect_date_order(chain(sample, iterate_date_cells(table, rows)))
    return replace(options, date_order=date_order)


def iterate_date_cells(table: Table, rows: Iterable[TableRow]) -> Iterator[str]:
    columns = table.find_columns("written_at")
    return (row.get_value(column) for row in rows for column in columns)
