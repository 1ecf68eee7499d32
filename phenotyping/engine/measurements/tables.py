"""The header of each cell in the plain-text tables of a passage."""

import re
from bisect import bisect_right
from typing import NamedTuple

_TABLE_HINT = re.compile(r"[|\t]|  [\d<>]|\n[\d.,]+ [\d., ]+(?:\n|$)")
_LINE = re.compile(r"[^\n]+")
_DELIMITED_CELL = re.compile(r"([^|\t]*)(?:[|\t]|$)")
_ALIGNED_CELL = re.compile(r"(\S+(?: \S+)*)")
_SINGLE_WORD_CELL = re.compile(r"(\S+)")
_RULE = re.compile(r"[\s|+:=_-]*")
_NUMERIC_CELL = re.compile(r"\s*[<>≤≥-]?\s*\.?\d")
_NUMBERS_ONLY = re.compile(r"[\d.,/%\s]+")

Span = tuple[int, int]


class Cell(NamedTuple):
    start: int
    end: int
    header: Span


class TableIndex:
    """The cells of every line that follows a header line and has as many cells as it."""

    def __init__(self, text: str) -> None:
        self._cells = _find_cells(text) if "\n" in text and _TABLE_HINT.search(text) else []

    def find_header(self, offset: int) -> Span | None:
        """Return the header of the cell whose content starts at `offset`."""
        if not self._cells:
            return None
        cell = self._cells[bisect_right(self._cells, offset, key=lambda cell: cell.start) - 1]
        return cell.header if cell.start == offset else None


def _find_cells(text: str) -> list[Cell]:
    cells = []
    header_line = None
    for line in _LINE.finditer(text):
        if _RULE.fullmatch(line[0]):
            continue
        pattern = _choose_cell_pattern(line[0])
        spans = _split_cells(text, line.span(), pattern)
        if not any(_NUMERIC_CELL.match(text, *span) for span in spans):
            header_line = line.span()
            continue
        headers = _split_cells(text, header_line, pattern) if header_line else []
        if len(headers) == len(spans) > 1:
            cells += [Cell(*span, header) for span, header in zip(spans, headers, strict=True)]
        else:
            header_line = None
    return cells


def _choose_cell_pattern(line: str) -> re.Pattern[str]:
    if "|" in line or "\t" in line:
        return _DELIMITED_CELL
    return _SINGLE_WORD_CELL if "  " not in line.strip() and _NUMBERS_ONLY.fullmatch(line) else _ALIGNED_CELL


def _split_cells(text: str, line: Span, pattern: re.Pattern[str]) -> list[Span]:
    """Return the span of each cell of `line`, without leading white space."""
    return [(match.end(1) - len(match[1].lstrip()), match.end(1)) for match in pattern.finditer(text, *line)]
