"""A reader of delimited tables of ids and terms, which detects the delimiter, the header and any title rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from phenotyping.engine.concepts.readers.files import VocabularyFile
from phenotyping.engine.concepts.vocabulary import Concept, SemanticGroup, VocabularyEntry
from phenotyping.engine.errors import EngineError

_DELIMITERS = "\t|;,"
_SAMPLE_LINE_COUNT = 30
# The accepted header names of each column, in order of precedence
_HEADER_NAMES = {
    "id": ("cui", "id", "conceptid", "code", "conceptcode", "identifier", "concept", "codigo", "código"),
    "term": ("term", "synonym", "str", "string", "text", "phrase", "termino", "término"),
    "name": ("name", "preferredname", "preferredterm", "conceptname", "label", "description", "nombre"),
    "group": ("group", "category", "type"),
}
_INTEGER_AS_FLOAT = re.compile(r"\A(\d+)\.0\Z")  # How a spreadsheet may export a numeric id
_GROUP_NAMES = set(SemanticGroup)


class _TableLayout(NamedTuple):
    delimiter: str
    skipped_line_count: int
    column_indices: dict[str, int]
    column_count: int


def read_table(file: VocabularyFile) -> Iterator[VocabularyEntry]:
    layout = _detect_layout(file)
    lines = islice(file.iterate_lines(), layout.skipped_line_count, None)
    row_number = layout.skipped_line_count
    try:
        for cells in csv.reader(lines, delimiter=layout.delimiter, strict=True):
            row_number += 1
            values = list(map(file.clean_cell, cells))
            if any(values) and not values[0].startswith("#"):
                yield _build_entry(file, row_number, values, layout)
    except csv.Error:
        raise file.build_error(row_number + 1, "a double quote is out of place or never closed") from None


def _build_entry(file: VocabularyFile, row_number: int, cells: list[str], layout: _TableLayout) -> VocabularyEntry:
    if any(cells[layout.column_count :]):
        raise file.build_error(row_number, "it has too many cells. A term with a separator in it needs double quotes")
    fields = {column: cells[index] for column, index in layout.column_indices.items() if index < len(cells)}
    concept_id = _INTEGER_AS_FLOAT.sub(r"\1", fields.get("id", ""))
    file.validate_id(row_number, concept_id)
    terms = [fields[column] for column in ("name", "term") if fields.get(column)]
    if not terms:
        raise file.build_error(row_number, "the term is empty")
    group = fields.get("group", "").lower()
    return Concept(concept_id, terms[0], group if group in _GROUP_NAMES else SemanticGroup.OTHER, file.name), terms


def _detect_layout(file: VocabularyFile) -> _TableLayout:
    lines = list(islice(file.iterate_lines(), _SAMPLE_LINE_COUNT))
    rows_by_delimiter = {delimiter: [_split_line(line, delimiter) for line in lines] for delimiter in _DELIMITERS}
    for delimiter, rows in rows_by_delimiter.items():
        for row_number, cells in enumerate(rows, 1):
            column_indices = _find_columns(cells)
            if "id" in column_indices and ("term" in column_indices or "name" in column_indices):
                return _TableLayout(delimiter, row_number, column_indices, len(cells))
    return _detect_two_column_layout(file, rows_by_delimiter)


def _detect_two_column_layout(file: VocabularyFile, rows_by_delimiter: dict[str, list[list[str]]]) -> _TableLayout:
    """Detect the layout of a table without a recognized header, using the delimiter that splits the most lines."""
    delimiter = max(_DELIMITERS, key=lambda delimiter: sum(len(cells) > 1 for cells in rows_by_delimiter[delimiter]))
    rows = rows_by_delimiter[delimiter]
    row_indices = [index for index, cells in enumerate(rows) if len(cells) > 1]
    if not row_indices:
        raise EngineError(f"{file.name} is not MRCONSO.RRF, BSV, OBO or a table with an id and a term a row.")
    first_index = row_indices[0]
    if len(rows[first_index]) > 2:
        raise file.build_error(first_index + 1, "with more than two columns, the table needs a header with id and term")
    # A header in another language is recognizable if it has no digit and every id under it has one.
    has_digit = [any(map(str.isdigit, rows[index][0])) for index in row_indices]
    has_header = len(has_digit) > 1 and not has_digit[0] and all(has_digit[1:])
    return _TableLayout(delimiter, first_index + has_header, {"id": 0, "term": 1}, 2)


def _split_line(line: str, delimiter: str) -> list[str]:
    """Return the cells of `line`, without the trailing empty cells with which a spreadsheet pads a title."""
    try:
        return next(csv.reader([line.rstrip(f"{delimiter} \r\n")], delimiter=delimiter), [])
    except csv.Error:
        return []


def _find_columns(cells: list[str]) -> dict[str, int]:
    """Return the index of each column of `_HEADER_NAMES` that `cells` names."""
    headers = [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]
    column_indices = {}
    for column, names in _HEADER_NAMES.items():
        present_names = [name for name in names if name in headers]
        if present_names:
            column_indices[column] = headers.index(present_names[0])
    return column_indices
