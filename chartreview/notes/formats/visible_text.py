"""How formatting that changes a note's meaning is written as plain text, in every document format."""

import re
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

from chartreview.notes.formats.decoding import sanitize_text

# An ordinal suffix, a degree sign or a symbol reads the same on the baseline.
BASELINE_SUPERSCRIPT_PATTERN = re.compile(r"\s*(st|nd|rd|th|e|er|re|[eè]me|o)\W*|\W*", re.IGNORECASE)


class TextBuilder:
    """Concatenates the runs of a word processor's document."""

    def __init__(self) -> None:
        self._runs: list[tuple[str, bool]] = []
        self._follows_omission = False

    def write(self, text: str, *, is_superscript: bool = False) -> None:
        if not text:
            return
        if self._follows_omission and self._ends_with_whitespace():
            text = text.removeprefix(" ")
        self._follows_omission = False
        if text:
            self._runs.append((text, is_superscript))

    def mark_omission(self) -> None:
        """Record that a run was left out, so that the spaces on its two sides become one."""
        self._follows_omission = True

    def start_line(self) -> None:
        """Write a line feed, unless the current line is empty."""
        if self._runs and not self._runs[-1][0].endswith("\n"):
            self.write("\n")

    def get_text(self) -> str:
        parts = []
        for is_superscript, runs in groupby(self._runs, itemgetter(1)):
            text = "".join(map(itemgetter(0), runs))
            parts.append(get_superscript_prefix(text) + text if is_superscript else text)
        return "".join(parts)

    def _ends_with_whitespace(self) -> bool:
        return not self._runs or self._runs[-1][0][-1].isspace()


def get_superscript_prefix(text: str) -> str:
    """Return the caret that precedes the superscript `text`, so that 10^9 differs from 109, or "" if none is needed."""
    return "" if BASELINE_SUPERSCRIPT_PATTERN.fullmatch(text) else "^"


def format_checkbox(is_checked: bool) -> str:
    return "[x]" if is_checked else "[ ]"


def trim_whitespace(text: str) -> str:
    """Return `text` sanitised, without trailing whitespace on any line or empty lines at its ends."""
    lines = sanitize_text(text).split("\n")
    return "\n".join(line.rstrip() for line in lines).strip("\n")


def join_document_parts(parts: Iterable[str]) -> str:
    """Join a document's page headers, body, footnotes and footers. A part that repeats is written once."""
    return "\n\n".join(filter(None, dict.fromkeys(map(trim_whitespace, parts))))
