"""Incremental counting of each term's mentions, which reads a note at most once per term."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from django.db.models import QuerySet
from numpy.typing import NDArray

from chartreview.notes.models import Note
from chartreview.notes.queries import get_published_charts, get_published_notes, iterate_note_batches
from chartreview.notes.search.parser import SearchQuery
from chartreview.notes.search.queries import search_charts
from chartreview.studies.access import Actor
from chartreview.studies.models import Study
from phenotyping.keywords.mentions import find_term_mentions
from phenotyping.keywords.terms import build_search_terms

COUNT_DTYPE = np.dtype([("chart", "<i8"), ("affirmed", "<u4")])
"""The stored row for each note that mentions a term: its chart, and its number of affirmed mentions, possibly 0."""


class MentionCounts(NamedTuple):
    """The counts of one term in the notes up to `last_note_id`."""

    last_note_id: int = 0
    packed: bytes = b""

    @property
    def rows(self) -> NDArray[Any]:
        return np.frombuffer(self.packed, COUNT_DTYPE)


def get_stored_counts(study: Study, terms: Collection[str]) -> dict[str, MentionCounts]:
    """Return the stored counts of each of `terms`, which are empty if it was never counted."""
    counts = dict.fromkeys(terms, MentionCounts())
    for row in study.term_counts.filter(term__in=terms):
        counts[row.term] = MentionCounts(row.last_note_id, bytes(row.counts))
    return counts


def get_last_note_id(study: Study) -> int:
    return get_published_notes(study).order_by("pk").values_list("pk", flat=True).last() or 0


def compute_current_counts(
    actor: Actor, terms: Collection[str], on_progress: Callable[[float], None]
) -> dict[str, MentionCounts]:
    """Return the stored counts of `terms`, extended to the notes that they do not cover yet. Nothing is saved."""
    counts = get_stored_counts(actor.study, terms)
    last_note_id = get_last_note_id(actor.study)
    last_counted_ids = {term: counts[term].last_note_id for term in counts if counts[term].last_note_id < last_note_id}
    if not last_counted_ids:
        return counts
    notes = _get_candidate_notes(actor, last_counted_ids)
    notes = notes.filter(pk__gt=min(last_counted_ids.values()), pk__lte=last_note_id)
    new_rows = _count_mentions(notes, last_counted_ids, on_progress)
    for term in last_counted_ids:
        packed = counts[term].packed + np.array(new_rows[term], COUNT_DTYPE).tobytes()
        counts[term] = MentionCounts(last_note_id, packed)
    return counts


def _count_mentions(
    notes: QuerySet[Note], last_counted_ids: dict[str, int], on_progress: Callable[[float], None]
) -> defaultdict[str, list[tuple[int, int]]]:
    """Return each term's `COUNT_DTYPE` rows for those of `notes` that follow its entry in `last_counted_ids`."""
    rows_by_term = defaultdict[str, list[tuple[int, int]]](list)
    note_count = notes.count()
    processed_count = 0
    for batch in iterate_note_batches(notes):
        on_progress(processed_count / max(note_count, processed_count + 1))
        note_rows = list(batch.values_list("pk", "chart", "text"))
        batch_mentions = find_term_mentions([text for _, _, text in note_rows], last_counted_ids)
        for (note_id, chart_id, _), mentions in zip(note_rows, batch_mentions, strict=True):
            affirmed_counts = Counter(mention.term for mention in mentions if mention.is_affirmed)
            for term in {mention.term for mention in mentions}:
                if note_id > last_counted_ids[term]:
                    rows_by_term[term].append((chart_id, affirmed_counts[term]))
        processed_count += len(note_rows)
    return rows_by_term


def _get_candidate_notes(actor: Actor, terms: Collection[str]) -> QuerySet[Note]:
    """Return the notes of the charts that match any of `terms` in the search index, or all if one is not indexable."""
    charts = get_published_charts(actor.study)
    alternatives_by_term = [build_search_terms(term) for term in terms]
    if all(alternatives_by_term):
        alternatives = tuple(chain.from_iterable(alternatives_by_term))
        charts = charts.filter(search_charts(actor, SearchQuery(required=(alternatives,), excluded=())))
    return get_published_notes(actor.study).filter(chart__in=charts)
