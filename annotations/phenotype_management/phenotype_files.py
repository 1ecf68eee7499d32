"""Reads a table of phenotypes: a name, and optionally a definition and keywords."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO

from annotations.phenotypes import validation
from annotations.phenotypes.models import MAX_PHENOTYPE_COUNT
from chartreview.lib.exceptions import UserError
from chartreview.notes.columns import normalize_name, parse_name_lists
from chartreview.notes.tables import Table, TableRow

COLUMN_ALIASES = parse_name_lists(
    {
        "name": "name phenotype phenotype_name",
        "definition": "definition description",
        "keywords": "keywords keyword",
    }
)
UNREADABLE_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f\x7f\ufffd]")


@dataclass
class PhenotypeEntry:
    """What a file says about one phenotype. An empty `text` or `keywords` means that it says nothing."""

    row_number: int
    name: str
    text: str = ""
    keywords: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class PhenotypeFile:
    entries: list[PhenotypeEntry]
    remarks: list[str]
    """Sentences for the report."""


def read_phenotype_file(file: IO[bytes]) -> PhenotypeFile:
    """Return one entry for each distinct name in `file`. Rows that repeat a name add to its keywords."""
    table = Table(file)
    entries: dict[str, PhenotypeEntry] = {}
    for row in table:
        if "name" not in _find_columns(table):
            raise UserError("The file has no column called “name”, for the phenotypes’ names.")
        with prefix_row_number(row.number):
            _merge_row(entries, _parse_row(table, row))
    if not entries:
        raise UserError("The file has no phenotypes. It needs a column called “name”, and a row for each phenotype.")
    return PhenotypeFile(list(entries.values()), _list_remarks(table))


@contextmanager
def prefix_row_number(row_number: int) -> Iterator[None]:
    """Add `row_number` to the message of a UserError that the block raises."""
    try:
        yield
    except UserError as error:
        raise UserError(f"Row {row_number}: {error}") from None


def _parse_row(table: Table, row: TableRow) -> PhenotypeEntry:
    # The columns are looked up for each row, because a later JSON object can introduce one.
    values = {meaning: row.get_value(column) for meaning, column in _find_columns(table).items()}
    name = " ".join(values["name"].split())
    if not name:
        raise UserError("The name is empty.")
    if not any(map(str.isalnum, name)) or UNREADABLE_CHARACTER_PATTERN.search(name):
        raise UserError("The name has no letter or digit, or it has a character that cannot be shown.")
    return PhenotypeEntry(
        row_number=row.number,
        name=name,
        text=validation.normalize_definition_text(values.get("definition", "")),
        keywords=_parse_keywords(values.get("keywords", "")),
    )


def _find_columns(table: Table) -> dict[str, int]:
    """Return the index of the column of each meaning that `table` has."""
    names = list(map(normalize_name, table.header))
    return {
        meaning: names.index(alias)
        for meaning, aliases in COLUMN_ALIASES.items()
        for alias in reversed(aliases)
        if alias in names
    }


def _parse_keywords(cell: str) -> list[str]:
    """Split `cell`, which is a JSON array or has commas, semicolons, vertical bars or line breaks between keywords."""
    try:
        array = json.loads(cell) if cell.startswith("[") else None
    except ValueError, RecursionError:
        array = None
    keywords = cell.split("|") if array is None else [str(keyword) for keyword in array if keyword is not None]
    return validation.normalize_keywords(keywords)


def _merge_row(entries: dict[str, PhenotypeEntry], row: PhenotypeEntry) -> None:
    entry = entries.setdefault(normalize_name(row.name), row)
    if len(entries) > MAX_PHENOTYPE_COUNT:
        raise UserError(f"A study can have {MAX_PHENOTYPE_COUNT} phenotypes at most.")
    if entry.text and row.text and entry.text != row.text:
        raise UserError("An earlier row gives this phenotype another definition.")
    entry.text = entry.text or row.text
    entry.keywords = validation.normalize_keywords([*entry.keywords, *row.keywords])
    validation.validate_keywords(entry.keywords)


def _list_remarks(table: Table) -> list[str]:
    used_columns = _find_columns(table).values()
    ignored_names = [name for column, name in enumerate(table.header) if name and column not in used_columns]
    remarks = [*table.skipped.report, *table.raw_table.remarks]
    if ignored_names:
        remarks.append(f"These columns were not read: {', '.join(ignored_names)}.")
    return remarks
