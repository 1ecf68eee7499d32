"""The table that every format returns, and helpers for building one."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import date, datetime, time
from math import inf, isnan
from time import monotonic
from typing import NamedTuple

from chartreview.lib.exceptions import UserError
from chartreview.notes.columns import count_known_names
from chartreview.notes.formats.decoding import sanitize_text
from chartreview.notes.skipped_rows import SkippedRows

HEADER_SEARCH_ROWS = 20
"""The header must be among this many first rows. Any rows above it are a title."""
MAX_SAMPLE_SECONDS = 3
EMPTY_FILE_MESSAGE = "The file is empty."

type NumberedRows = Iterator[tuple[int, list[str]]]
"""The cells of each row, with the row number that error messages show."""


@dataclass
class RawTable:
    """A header and rows of text, before any column has a meaning."""

    format: str
    """The name that the preview and the import report show."""
    header: list[str]
    """A reader may append to it while `rows` is consumed, because a later JSON object can introduce a column."""
    rows: NumberedRows
    get_fraction_read: Callable[[], float]
    skipped: SkippedRows = field(default_factory=SkippedRows)
    remarks: list[str] = field(default_factory=list)
    """Sentences for the preview and the import report. A reader may append to it while `rows` is consumed."""
    is_sampled: bool = False
    """A caller that needs only the first rows sets this before it reads one, so that no reader scans the whole file."""
    has_iso_dates: bool = False
    """Whether the format prescribes year-first dates, so that no date order has to be detected."""
    withdrawn_ids: dict[str, int] = field(default_factory=dict)
    """The row number that withdraws or replaces each note id. It is complete once `rows` is consumed."""

    def add_remarks(self, remarks: Iterable[str]) -> None:
        self.remarks += [remark for remark in remarks if remark not in self.remarks]

    def limit_sample_time[T](self, items: Iterable[T]) -> Iterator[T]:
        """Yield `items`, but for at most `MAX_SAMPLE_SECONDS` if `is_sampled`. A PDF can take a second to read."""
        deadline = monotonic() + MAX_SAMPLE_SECONDS if self.is_sampled else inf
        for item in items:
            yield item
            if monotonic() > deadline:
                return


class ExtractedText(NamedTuple):
    text: str
    warning: str = ""
    """A reason for `SkippedRows`, if the document could be read only in part."""


class UnreadableDocumentError(UserError):
    """A file cannot be read. It stops an import of that file alone, and is a skipped row in an import of several.

    `description` is a noun phrase, such as "a PNG image", and `remedy` is a sentence.
    """

    def __init__(self, description: str, remedy: str = "") -> None:
        super().__init__(f"This is {description}. {remedy}".strip())
        self.skip_reason = f"Skipped for being {description}"


def find_header_index(rows: Sequence[list[str]]) -> int:
    """Return the index of the first of `rows` that has several known column names, or else of the first widest."""
    widths = [sum(bool(cell.strip()) for cell in cells) for cells in rows]
    known_counts = [count_known_names(cells) for cells in rows]
    if max(known_counts) > 1:
        return next(index for index, count in enumerate(known_counts) if count > 1)
    if max(known_counts) == 1:
        # A title can be a single known name, and a line of a note can be wider than the header.
        ranks = [(count, min(width, 2)) for count, width in zip(known_counts, widths, strict=True)]
        return ranks.index(max(ranks))
    return widths.index(max(widths))


def format_cell(value: object) -> str:
    """Return a typed `value` as a CSV file would hold it."""
    match value:
        case str():
            return sanitize_text(value)
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return "" if isnan(value) else str(value).removesuffix(".0")
        case datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case date() | time():
            return value.isoformat()
        case bytes():
            return sanitize_text(value.decode(errors="replace"))
        case list() | dict():
            return sanitize_text(json.dumps(value, ensure_ascii=False, default=str)) if value else ""
    return str(value)


def round_float32(value: object) -> object:
    """Return 5.1 for the single-precision float that Python widens to 5.099999904632568, and any other type as is."""
    from numpy import float32  # slow to import

    return float(str(float32(value))) if isinstance(value, float) else value


@contextmanager
def raise_unreadable_on(error_types: tuple[type[Exception], ...], description: str) -> Iterator[None]:
    """Replace a parser's exception, which can quote note text, with an `UnreadableDocumentError`."""
    try:
        yield
    except UnreadableDocumentError:
        raise
    except error_types:
        raise UnreadableDocumentError(description) from None


@contextmanager
def raise_user_error_on(error_types: tuple[type[Exception], ...], message: str) -> Iterator[None]:
    """Replace a parser's exception with a `UserError`. The original is dropped, because it can quote note text."""
    try:
        yield
    except error_types:
        raise UserError(message) from None
