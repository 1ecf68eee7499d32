"""Finding the charts that match a search query."""

from collections.abc import Collection, Iterable

from django.db.models import Q, QuerySet

from chartreview.lib.db.expressions import ValueList
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.models import Note
from chartreview.notes.queries import get_published_notes, iterate_note_batches
from chartreview.notes.search.actions import resume_indexing
from chartreview.notes.search.backends.registry import get_search_backend
from chartreview.notes.search.measurements import find_matching_notes, index_values_or_defer
from chartreview.notes.search.models import Coverage
from chartreview.notes.search.parser import QueryTerm, SearchQuery, SearchTerm
from chartreview.notes.search.tokens import fold_text
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Study

MAX_UNINDEXED_NOTES = 200_000  # scanning more would block a request for minutes
MEASUREMENT_TIMEOUT_SECONDS = 25


def get_unindexed_notes(study: Study) -> QuerySet[Note]:
    return get_published_notes(study).filter(pk__gt=Coverage.get_last_note_id(study))


def search_charts(actor: Actor, query: SearchQuery) -> Q:
    """Return a filter that selects the matches of `query` from the charts of the actor's study.

    The search is audited without its terms, which can identify a patient.
    """
    record_event(actor, "notes.searched", terms=len(query.terms))
    # The scan precedes the index lookup, so that a note that is indexed in between is found twice rather than missed.
    unindexed_ids_by_term = _scan_unindexed_notes(actor, [term for term in query.terms if isinstance(term, SearchTerm)])
    chart_ids_by_term: dict[QueryTerm, set[int]] = {
        term: chart_ids.union(get_search_backend().find_chart_ids(term))
        for term, chart_ids in unindexed_ids_by_term.items()
    }
    index_values_or_defer(actor, query.comparisons, MEASUREMENT_TIMEOUT_SECONDS)
    for comparison in query.comparisons:
        chart_ids_by_term[comparison] = set(find_matching_notes(actor.study, comparison).values())

    def match_any(terms: Iterable[QueryTerm]) -> set[int]:
        return set[int]().union(*(chart_ids_by_term[term] for term in terms))

    excluded_ids = match_any(query.excluded)
    if not query.required:
        return ~build_pk_filter(excluded_ids)
    required_ids = set.intersection(*map(match_any, query.required))
    return build_pk_filter(required_ids - excluded_ids)


def build_pk_filter(pks: set[int]) -> Q:
    """Return a filter equal to `pk__in=pks`. If `pks` fill most of their range, listing the gaps is faster."""
    pk_range = range(min(pks), max(pks) + 1) if pks else range(0)
    if 2 * len(pks) <= len(pk_range):
        return Q(pk__in=ValueList(sorted(pks)))
    gaps = [pk for pk in pk_range if pk not in pks]
    return Q(pk__gte=pk_range.start, pk__lt=pk_range.stop) & ~Q(pk__in=ValueList(gaps))


def _scan_unindexed_notes(actor: Actor, terms: Collection[SearchTerm]) -> dict[SearchTerm, set[int]]:
    """Return, for each of `terms`, the primary keys of the charts that have it in a note that is not indexed yet."""
    chart_ids_by_term: dict[SearchTerm, set[int]] = {term: set() for term in terms}
    notes = get_unindexed_notes(actor.study)
    note_count = notes[: MAX_UNINDEXED_NOTES + 1].count()
    if not note_count or not terms:
        return chart_ids_by_term
    resume_indexing(actor)
    if note_count > MAX_UNINDEXED_NOTES:
        raise ConflictError("Too many notes are still being indexed to search them. A worker does that: see Activity.")
    for batch in iterate_note_batches(notes):
        for chart_id, text in batch.values_list("chart", "text"):
            folded_text = fold_text(text)
            for term in terms:
                if term.pattern.search(folded_text):
                    chart_ids_by_term[term].add(chart_id)
    return chart_ids_by_term
