"""The layout of one text. Each part is computed on first use, and once."""

import re
from collections.abc import Sequence
from functools import cached_property

from notelayout.checkboxes import Checkbox, Span, find_checkboxes
from notelayout.grids import iterate_grid_checkboxes
from notelayout.headings import Heading, SectionKind, find_headings
from notelayout.lines import BULLET, build_logical_text
from notelayout.words import build_alternation

TEXT_SEPARATOR = "\n\n\f\n\n"
"""Joins unrelated texts, so that one `Layout` gives each of them the layout that it has alone."""
MAX_SECTION_LENGTH = 5000
MAX_DOUBLE_SPACED_SECTION_LENGTH = 600

_CONTENT_START = re.compile(r"[^\w\f]*+(?=\w)")
_EMPTY_STATEMENT = re.compile(rf"{build_alternation('empty_statements')}(?=[ ]*(?:[.,;\n\t]|\Z))")
_PARAGRAPH_END = re.compile(rf"\n[ \t]*\n(?![ \t]*{BULLET})")
_DOUBLE_SPACED_PARAGRAPH_END = re.compile(r"\n(?:[ \t]*\n){2}|\f")
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_LINE_END = re.compile(rf"\n(?![ \t]+\S|{BULLET})")
_CELL_END = re.compile(rf"{_LINE_END.pattern}|\t(?![ \t]*{BULLET})")
_LIST = re.compile(
    rf"""
      [ \t]*(?:\n(?:[ \t]*\n)?[ \t]*{BULLET}.*)+         # Bulleted lines,
    | [ \t]*(?:\n[ \t]*[^\s:][^\n:]*+(?=\n|\Z))+         # the rest of the paragraph,
    | (?:[ ]*\t[^\t\n:.]{{1,60}}+(?!:))+                 # or the cells of a flattened list
    """,
    re.VERBOSE,
)


class Layout:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def logical_text(self) -> str:
        """The text with a line feed after each logical line and a tab after each cell, as `lines` describes."""
        return build_logical_text(self.text)

    @cached_property
    def headings(self) -> Sequence[Heading]:
        return find_headings(self.logical_text)

    @cached_property
    def checkboxes(self) -> Sequence[Checkbox]:
        """In text order. The boxes that answer one question are adjacent."""
        grid_boxes = list(iterate_grid_checkboxes(self.text))
        grid_lines = {self.text.rfind("\n", 0, box.start) for box in grid_boxes}
        other_boxes = find_checkboxes(self.logical_text)
        if grid_lines:
            other_boxes = [box for box in other_boxes if self.text.rfind("\n", 0, box.start) not in grid_lines]
        return sorted([*grid_boxes, *other_boxes], key=lambda box: box.start)

    def find_section_content(self, heading: Heading, next_heading_start: int) -> Span:
        """Return the text under `heading`, which ends at `next_heading_start` at the latest.

        Content that starts on the heading's line ends with that line, apart from indented or bulleted lines after it.
        Content under the heading ends at a blank line, unless the text is double-spaced and the next heading is near.
        """
        text = self.logical_text
        limit = min(next_heading_start, heading.end + MAX_SECTION_LENGTH)
        gap = _CONTENT_START.match(text, heading.end, limit)
        if gap is None:
            return heading.end, heading.end
        start = gap.end()
        if statement := _EMPTY_STATEMENT.match(text, start, limit):
            return statement.span()

        if "\n" not in gap[0]:
            end_pattern = _LINE_END if "\t" in gap[0] else _CELL_END
        elif _BLANK_LINE.search(gap[0]) and self._is_near_heading(start, next_heading_start):
            end_pattern = _DOUBLE_SPACED_PARAGRAPH_END
        else:
            end_pattern = _PARAGRAPH_END
        end = end_pattern.search(text, start, limit)
        return start, end.start() if end else limit

    def find_list_end(self, colon_end: int) -> int | None:
        """Return the end of the list that a colon introduces, or None if text follows in the colon's own cell.

        A known heading introduces a section instead of a list.
        """
        if colon_end in self._known_heading_ends:
            return None
        items = _LIST.match(self.logical_text, colon_end, colon_end + MAX_SECTION_LENGTH)
        return items.end() if items else None

    @cached_property
    def _known_heading_ends(self) -> set[int]:
        return {heading.end for heading in self.headings if heading.kind is not SectionKind.UNKNOWN}

    def _is_near_heading(self, start: int, heading_start: int) -> bool:
        is_near = heading_start - start <= MAX_DOUBLE_SPACED_SECTION_LENGTH and heading_start < len(self.text)
        return is_near and "\f" not in self.text[start:heading_start]
