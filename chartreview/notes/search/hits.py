"""Locating a query's matches in the text of notes, for marks and snippets."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from django.db.models import F

from chartreview.notes.models import Note
from chartreview.notes.search.parser import SearchQuery, SearchTerm
from chartreview.notes.search.tokens import fold_text, map_folded_offsets
from chartreview.notes.viewer import Excerpt, Mark, build_excerpt
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event

MAX_SNIPPETS_PER_CHART = 2
SNIPPET_CONTEXT_LENGTH = 56
MAX_MARKS_PER_NOTE = 500


class Snippet(NamedTuple):
    note_id: str
    """The note's external id."""
    start: int
    end: int
    excerpt: Excerpt


def find_hit_spans(query: SearchQuery, text: str) -> list[tuple[int, int]]:
    """Return the sorted (start, end) character offsets of the matches in `text`. Overlapping matches are merged."""
    matches = _find_word_spans([term for term in query.positive_terms if isinstance(term, SearchTerm)], text)
    for comparison in query.comparisons:
        if comparison in query.positive_terms:
            matches += comparison.find_spans([text])[0]
    spans: list[tuple[int, int]] = []
    for start, end in sorted(matches):
        if spans and start < spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def _find_word_spans(terms: Iterable[SearchTerm], text: str) -> list[tuple[int, int]]:
    folded_text = fold_text(text)
    folded_spans = [match.span() for term in terms for match in term.pattern.finditer(folded_text)]
    if not folded_spans:
        return []
    offsets = map_folded_offsets(text)
    # A match can end inside a character that folds to several, such as ß. It then includes that character.
    return [(offsets[start], max(offsets[end], offsets[end - 1] + 1)) for start, end in folded_spans]


def build_hit_marks(query: SearchQuery, notes: Iterable[Note]) -> list[Mark]:
    return [
        Mark(note.pk, start, end, group="search", colour=0, symbol="", style="hit", title="Search match")
        for note in notes
        for start, end in find_hit_spans(query, note.text)[:MAX_MARKS_PER_NOTE]
    ]


def find_snippets(actor: Actor, query: SearchQuery, chart_ids: Collection[int]) -> dict[int, list[Snippet]]:
    """Return the first `MAX_SNIPPETS_PER_CHART` matches in each of `chart_ids`, and audit the read."""
    snippets_by_chart: dict[int, list[Snippet]] = {chart_id: [] for chart_id in chart_ids}
    if not chart_ids or not query.positive_terms:
        return snippets_by_chart
    record_event(actor, "notes.read", charts=chart_ids)
    notes = Note.objects.filter(chart__in=chart_ids, pk__lte=F("chart__last_note_id")).order_by("chart", "pk")
    for chart_id, note_id, text in notes.values_list("chart", "external_id", "text").iterator(chunk_size=50):
        snippets = snippets_by_chart[chart_id]
        snippets += islice(_iterate_snippets(query, note_id, text), MAX_SNIPPETS_PER_CHART - len(snippets))
    return snippets_by_chart


def _iterate_snippets(query: SearchQuery, note_id: str, text: str) -> Iterator[Snippet]:
    """Yield a snippet for each match that the previous snippet does not already show."""
    previous_excerpt_end = 0
    for start, end in find_hit_spans(query, text):
        if start >= previous_excerpt_end:
            excerpt = build_excerpt(text, start, end, SNIPPET_CONTEXT_LENGTH)
            previous_excerpt_end = end + len(excerpt.after)
            yield Snippet(note_id, start, end, excerpt)
