"""Rejecting JSON that would take too much time or memory to parse, before a parser sees it."""

import re
from itertools import accumulate

from django.conf import settings

from chartreview.notes.formats.decoding import BLOCK_SIZE, MAX_LINE_LENGTH

MAX_DEPTH = 100
MAX_ROW_VALUES = 1_000_000
MAX_KEY_LENGTH = 2000  # ijson copies every enclosing key for each nested value
LONG_NUMBER_PATTERN = re.compile("[0-9]{1000}")
LONG_STRING_MARKER = '"'
LONG_KEY_PATTERN = re.compile(rf"{LONG_STRING_MARKER}\s*:")
BRACKET_PATTERN = re.compile(r"[][{}]")
DEPTH_CHANGES = {"[": 1, "{": 1, "]": -1, "}": -1}


class JsonLimitError(Exception):
    """Its argument is the cause, as a clause about a row."""


class JsonLimitChecker:
    """Follows consecutive blocks of JSON text, which need not be valid."""

    def __init__(self) -> None:
        self._depth = 0
        self._is_in_string = False
        self._open_string_length = 0
        self._incomplete_escape = ""
        self._last_character = ""
        self.row_length = 0
        self._row_value_count = 0

    def start_row(self) -> None:
        self.row_length = 0
        self._row_value_count = 0

    def check_block(self, block: str) -> None:
        self.row_length += len(block)
        if self.row_length > MAX_LINE_LENGTH:
            raise JsonLimitError(f"it, or a string in it, is longer than {settings.MAX_NOTE_LENGTH:,} characters")
        structure = self._remove_strings(block)
        if LONG_KEY_PATTERN.search(self._last_character + structure):
            raise JsonLimitError(f"it has a key of more than {MAX_KEY_LENGTH:,} characters")
        if LONG_NUMBER_PATTERN.search(structure):
            raise JsonLimitError("it has a number of 1,000 digits or more")
        self._last_character = structure.rstrip()[-1:] or self._last_character
        self._row_value_count += structure.count(",") + structure.count("[") + structure.count("{")
        if self._row_value_count > MAX_ROW_VALUES:
            raise JsonLimitError(f"it has more than {MAX_ROW_VALUES:,} values")
        changes = map(DEPTH_CHANGES.__getitem__, BRACKET_PATTERN.findall(structure))
        depths = list(accumulate(changes, initial=self._depth))
        if max(depths) > MAX_DEPTH:
            raise JsonLimitError(f"it is nested more than {MAX_DEPTH} levels deep")
        self._depth = depths[-1]

    def _remove_strings(self, block: str) -> str:
        """Return `block` without its strings. One that is too long for a key becomes `LONG_STRING_MARKER`."""
        block = self._incomplete_escape + block
        if "\\" in block:
            block = block.replace("\\\\", "_").replace('\\"', "_")
        self._incomplete_escape = "\\" if block.endswith("\\") else ""
        parts = block.split('"')
        strings = slice(0 if self._is_in_string else 1, None, 2)
        lengths = list(map(len, parts[strings]))
        if self._is_in_string:
            lengths[0] += self._open_string_length
        parts[strings] = [LONG_STRING_MARKER if length > MAX_KEY_LENGTH else "" for length in lengths]
        self._is_in_string ^= len(parts) % 2 == 0
        self._open_string_length = lengths[-1] if self._is_in_string else 0
        return "".join(parts)


def check_json_line(line: str) -> None:
    """Raise `JsonLimitError` if one row of a JSON Lines file exceeds a limit."""
    if len(line) <= BLOCK_SIZE and line.count("[") + line.count("{") <= MAX_DEPTH:
        return
    checker = JsonLimitChecker()
    for start in range(0, len(line), BLOCK_SIZE):
        checker.check_block(line[start : start + BLOCK_SIZE])
