"""Rendering notes and marked spans as HTML, independently of what the marks represent."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import Any, NamedTuple

from django.http import HttpRequest
from django.utils.safestring import SafeString, mark_safe

from chartreview.notes.layout import find_headings, find_table_lines
from chartreview.notes.models import Chart, Note
from chartreview.notes.queries import get_chart_notes
from chartreview.notes.timestamps import Timestamp

# A span's layer is the index of its mark, or one of these.
HEADING_LAYER = -1
TABLE_LAYER = -2

EXCERPT_CONTEXT_LENGTH = 48
INITIAL_PAGE_CHARACTERS = 12_000
NOTE_OVERHEAD_CHARACTERS = 500
WHOLE_CHART_HEADER = "X-Whole-Chart"


@dataclass(frozen=True)
class Mark:
    """A highlighted span of a note. The viewer's JavaScript reads these field names."""

    note: int
    """The note's primary key."""
    start: int
    end: int
    group: str
    """The viewer shows either all groups or the selected one."""
    colour: int
    symbol: str
    """Shown after the mark, so that colour is not the only cue to its group."""
    style: str
    """A CSS class of viewer.css, such as `for`, `against` or `echo`."""
    title: str
    strength: int = 2
    """From 1 to 3."""
    minor: bool = False
    """Whether it is shown only while its group is selected."""


class Excerpt(NamedTuple):
    before: str
    phrase: str
    after: str


class DisplayedChart:
    """The notes of `chart` that one response shows, in chronological order and without those in `excluded`.

    A long chart is first sent with only its earliest notes. The page then repeats the request with
    `WHOLE_CHART_HEADER` to get all of them.
    """

    def __init__(self, request: HttpRequest, chart: Chart, excluded: Collection[int] = ()) -> None:
        rows = get_chart_notes(chart).values_list("pk", "length", "written_at", "offset__minutes", named=True)
        self.note_ids = [row.pk for row in rows]
        """The primary keys of all notes of the chart, in the order in which stored highlights index them."""

        included_rows = [row for row in rows if row.pk not in excluded]
        instants = {row.pk: Timestamp(row.written_at, row.offset__minutes).instant for row in rows if row.written_at}
        included_rows.sort(key=lambda row: (row.pk not in instants, instants.get(row.pk), row.pk))
        self.note_count = len(included_rows)
        if WHOLE_CHART_HEADER not in request.headers:
            del included_rows[_count_initial_notes(row.length for row in included_rows) :]

        displayed_ids = [row.pk for row in included_rows]
        notes_by_id = Note.objects.only("note_type", "written_at", "text").in_bulk(displayed_ids)
        self.notes = [notes_by_id[note_id] for note_id in displayed_ids]

    def get_texts(self, note_ids: Collection[int]) -> dict[int, str]:
        """Return the text of each displayed note and of each of `note_ids`, by primary key."""
        texts = {note.pk: note.text for note in self.notes}
        if missing_ids := set(note_ids) - texts.keys():
            texts.update(Note.objects.filter(pk__in=missing_ids).values_list("pk", "text"))
        return texts


def build_viewer_context(chart: DisplayedChart, marks: Sequence[Mark]) -> dict[str, Any]:
    """Build the context of viewer.html. The page identifies a mark by its index in `marks`."""
    spans_by_note = defaultdict(list)
    for index, mark in enumerate(marks):
        spans_by_note[mark.note].append((index, mark.start, mark.end))
    return {
        "notes": [(note, render_note_html(note.text, spans_by_note[note.pk])) for note in chart.notes],
        "note_count": chart.note_count,
        "marks": [vars(mark) for mark in marks],
    }


def render_note_html(text: str, mark_spans: Iterable[tuple[int, int, int]]) -> SafeString:
    """Render `text` with its headings, tables and marks. Each of `mark_spans` is (mark index, start, end)."""
    heading_ends = dict(find_headings(text))
    spans = list(mark_spans)
    spans += [(HEADING_LAYER, start, end) for start, end in heading_ends.items()]
    spans += [(TABLE_LAYER, start, end) for start, end in find_table_lines(text)]

    fragments = []
    for start, end, layers in _split_into_segments(len(text), spans):
        html = escape(text[start:end], quote=False)
        if mark_indexes := " ".join(str(layer) for layer in layers if layer >= 0):
            html = f'<mark data-marks="{mark_indexes}">{html}</mark>'
        if start in heading_ends:
            title = text[start : heading_ends[start]].rstrip(":*_ ")
            html = f'<b data-title="{escape(title)}">{html}</b>'
        elif HEADING_LAYER in layers:
            html = f"<b>{html}</b>"
        if TABLE_LAYER in layers:
            html = f'<span class="columns">{html}</span>'
        fragments.append(html)
    return mark_safe("".join(fragments))


def build_excerpt(text: str, start: int, end: int, context_length: int = EXCERPT_CONTEXT_LENGTH) -> Excerpt:
    """Return `text[start:end]` with the whole words of its line that lie within `context_length` characters of it."""
    before = text[max(0, start - context_length) : start]
    if "\n" in before:
        before = before.rpartition("\n")[2]
    elif start > context_length:
        before = "…" + before.split(" ", 1)[-1]

    after = text[end : end + context_length]
    if "\n" in after:
        after = after.partition("\n")[0]
    elif end + context_length < len(text):
        after = after.rsplit(" ", 1)[0] + "…"
    return Excerpt(before, text[start:end], after)


def _count_initial_notes(lengths: Iterable[int]) -> int:
    """Count the notes that start within the first `INITIAL_PAGE_CHARACTERS` of the page."""
    note_count = 0
    offset = 0
    for length in lengths:
        if offset >= INITIAL_PAGE_CHARACTERS:
            break
        note_count += 1
        offset += length + NOTE_OVERHEAD_CHARACTERS
    return note_count


def _split_into_segments(length: int, spans: Iterable[tuple[int, int, int]]) -> Iterator[tuple[int, int, list[int]]]:
    """Split a text at every span boundary, so that overlapping spans need no nested elements.

    Each of `spans` is (layer, start, end). Yield each segment's start, end and sorted layers.
    """
    starting_layers = defaultdict(list)
    ending_layers = defaultdict(list)
    for layer, start, end in spans:
        if start < end:
            starting_layers[start].append(layer)
            ending_layers[end].append(layer)

    active_layers: set[int] = set()
    for start, end in pairwise(sorted({0, length, *starting_layers, *ending_layers})):
        active_layers.difference_update(ending_layers.get(start, ()))
        active_layers.update(starting_layers.get(start, ()))
        yield start, end, sorted(active_layers)
