"""Opening and parsing a file of structured data, for its preview or its import."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from chartreview.lib.exceptions import UserError
from chartreview.notes.tables import IGNORE_MEANING, Table, TableRow, iterate_with_progress
from chartreview.notes.uploads.inputs import ImportInput
from chartreview.records.importing.columns import RECORD_COLUMN_MEANINGS, ROSTER_KIND
from chartreview.records.importing.facts import FactFile
from chartreview.records.importing.roster import RosterFile
from chartreview.studies.models import Study

MAX_ROWS = 5_000_000


def open_record_table(import_input: ImportInput, meaning_overrides: Mapping[str, str] | None) -> Table:
    if isinstance(import_input, Path):
        raise UserError("Structured data comes in one file, not a folder.")
    return Table(import_input, meaning_overrides)


def iterate_record_rows(table: Table, on_progress: Callable[[], None]) -> Iterator[TableRow]:
    """Yield the rows of `table`, and reject more than `MAX_ROWS`, because all are held in memory."""
    for index, row in enumerate(iterate_with_progress(table, on_progress)):
        if index >= MAX_ROWS:
            raise UserError(f"The file has more than {MAX_ROWS:,} rows. Import it in parts.")
        yield row


def read_records(
    study: Study, table: Table, rows: Iterable[TableRow], kind: str, date_order: str
) -> RosterFile | FactFile:
    """Parse `rows` of `table` as a file of `kind`, without storing anything."""
    table.validate_overrides(RECORD_COLUMN_MEANINGS[kind])
    table.validate_unique_meanings([IGNORE_MEANING])
    if kind == ROSTER_KIND:
        return RosterFile(study, table, rows, date_order)
    return FactFile(study, table, rows, kind)
