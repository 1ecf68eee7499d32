"""Making a note's text from one column or from several."""

import re
from collections.abc import Sequence

from django.conf import settings

from chartreview.notes.columns import COLUMN_ALIASES, normalize_name
from chartreview.notes.formats.markup import strip_markup
from chartreview.notes.importing.line_separators import SeparatorDetector
from chartreview.notes.missing_values import MISSING_CODES, is_missing
from chartreview.notes.tables import TableRow

SECTION_SEPARATOR = "\n\n"
MAX_MARKER_LENGTH = 20
NUMBERED_NAME_PATTERN = re.compile(r"(?P<stem>\D+)(?P<number>\d{0,4})")


class TextColumns:
    """The `columns` of `header` that hold a note's text.

    Several columns become sections under their names, since a name such as family_history changes what its text means.
    Numbered columns, such as text_1 and text_2, are instead parts of one text, and are joined as numbered lines are.
    """

    def __init__(self, header: Sequence[str], columns: Sequence[int]) -> None:
        self._header = header
        self._max_length = settings.MAX_NOTE_LENGTH
        self._columns = sorted(columns)
        self._part_columns = _sort_numbered_columns(header, self._columns)
        self._separator_detector = SeparatorDetector()

    @property
    def remarks(self) -> list[str]:
        if len(self._columns) == 1:
            return []
        names = ", ".join(f"“{self._header[column]}”" for column in self._part_columns or self._columns)
        return [f"Each note is made from the columns {names}."]

    def parse_text(self, row: TableRow) -> str:
        """Return the visible text of the note in `row`, which is blank if it has none."""
        if sum(len(row.cells[column]) for column in self._columns) > self._max_length:
            raise row.build_error(f"the note is longer than {self._max_length:,} characters")
        if len(self._columns) == 1:
            return _strip_markup(row, _get_text(row, self._columns[0]))
        if self._part_columns:
            return _strip_markup(row, self._join_parts(row))
        sections = (self._build_section(row, column) for column in self._columns)
        return SECTION_SEPARATOR.join(filter(None, sections))

    def _join_parts(self, row: TableRow) -> str:
        parts = [text for column in self._part_columns if (text := _get_text(row, column))]
        return self._separator_detector.decide(parts).join(parts) if len(parts) > 1 else "".join(parts)

    def _build_section(self, row: TableRow, column: int) -> str:
        text = _strip_markup(row, _get_text(row, column)).strip("\n")
        name = self._header[column]
        if not text.strip():
            return ""
        if normalize_name(name) in COLUMN_ALIASES["text"]:
            return text
        return f"{name.replace('_', ' ').upper()}:\n{text}"


def _sort_numbered_columns(header: Sequence[str], columns: Sequence[int]) -> list[int]:
    """Return `columns` in order of their numbers if their names differ only in those, and otherwise []."""
    matches = {column: NUMBERED_NAME_PATTERN.fullmatch(normalize_name(header[column])) for column in columns}
    numbers = {column: int(match["number"] or 0) for column, match in matches.items() if match}
    stems = {match["stem"] for match in matches.values() if match}
    return sorted(numbers, key=numbers.__getitem__) if len(stems) == 1 and len(numbers) == len(columns) else []


def _get_text(row: TableRow, column: int) -> str:
    """Return the cell, or "" if it is a missing value. "None" and "N/A" are text, since clinicians write them."""
    text = row.cells[column]
    if len(text) > MAX_MARKER_LENGTH:
        return text
    is_missing_code = text.isupper() and text.strip().casefold() in MISSING_CODES
    return "" if is_missing_code or is_missing(text) else text


def _strip_markup(row: TableRow, text: str) -> str:
    try:
        return strip_markup(text)
    except ValueError, LookupError, TypeError, RecursionError:
        raise row.build_error("its RTF or HTML is damaged") from None
