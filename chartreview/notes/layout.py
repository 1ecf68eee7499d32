"""The parts of a note's layout that the viewer shows: the headings of its outline, and its fixed-width lines."""

import re

from notelayout.headings import SectionKind
from notelayout.layout import Layout

# A tab, three spaces or bars separate columns. Two spaces also occur between sentences.
COLUMN_GAP_PATTERN = re.compile(r"\S(?:\t| {3})[ \t]*\S|\|.*\|")
MAX_TABLE_LINE_LENGTH = 120


def find_headings(text: str) -> list[tuple[int, int]]:
    """Return the start and end offsets of each heading, including its colon if it has one."""
    return [(start, end) for start, end, kind in Layout(text).headings if kind is not SectionKind.FIELD]


def find_table_lines(text: str) -> list[tuple[int, int]]:
    """Return the start and end offsets of each line that has columns, and so needs a fixed-width font."""
    spans = []
    start = 0
    for line in text.split("\n"):
        may_have_gap = "   " in line or "\t" in line or "|" in line  # much faster than the pattern
        if may_have_gap and len(line) <= MAX_TABLE_LINE_LENGTH and COLUMN_GAP_PATTERN.search(line):
            spans.append((start, start + len(line)))
        start += len(line) + 1
    return spans
