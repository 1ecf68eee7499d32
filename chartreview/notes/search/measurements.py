"""The index of measurements. The notes are read once for each name, when a comparison first uses that name."""

import hashlib
import time
from collections.abc import Iterator

from django.db import transaction
from django.db.models import Q, QuerySet

from chartreview.jobs.queue import enqueue_job
from chartreview.lib.db.bulk import insert_rows
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.models import Note
from chartreview.notes.queries import get_published_notes, iterate_note_batches
from chartreview.notes.search.backends.registry import get_search_backend
from chartreview.notes.search.comparisons import ComparisonTerm
from chartreview.notes.search.jobs import INDEX_MEASUREMENTS_JOB
from chartreview.notes.search.models import Coverage, IndexedQuantity, IndexedValue
from chartreview.notes.search.parser import SearchTerm
from chartreview.notes.search.tokens import MAX_TOKEN_LENGTH
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.models import Study

MIN_PREFIX_WORD_LENGTH = 4
MAX_MAGNITUDE = 1e300  # Stored in place of infinity, which JSON cannot carry to PostgreSQL


def find_matching_notes(study: Study, term: ComparisonTerm) -> dict[int, int]:
    """Map the primary key of each published note that satisfies `term` to its chart's. This first reads new notes."""
    for _ in index_values(study, term):
        pass
    low, high = term.interval
    values = IndexedValue.objects.filter(
        quantity=_get_quantity(study, term), low__gte=max(low, -MAX_MAGNITUDE), high__lte=min(high, MAX_MAGNITUDE)
    )
    return dict(values.values_list("note", "chart_id"))


def index_values_or_defer(actor: Actor, terms: list[ComparisonTerm], timeout_seconds: float) -> None:
    """Index `terms`. After `timeout_seconds`, leave the remainder to a job and raise `ConflictError`."""
    deadline = time.monotonic() + timeout_seconds
    for term in terms:
        for _ in index_values(actor.study, term):
            if time.monotonic() >= deadline:
                request_value_indexing(actor, terms)
                raise ConflictError(
                    "The notes are still being read for this measurement, which is needed only once. "
                    "A worker continues with that: see Activity, and then try again."
                )


@transaction.atomic
def request_value_indexing(actor: Actor, terms: list[ComparisonTerm]) -> None:
    """Queue a job that indexes `terms`. They are not among its arguments, since a search can identify a patient."""
    if not terms:
        return
    lock_study(actor.study)
    for term in terms:
        quantity = _get_quantity(actor.study, term)
        quantity.pending_comparison = str(term)
        quantity.save(update_fields=["pending_comparison"])
    enqueue_job(actor=actor, kind=INDEX_MEASUREMENTS_JOB, lane="search")


def index_values(study: Study, term: ComparisonTerm) -> Iterator[float]:
    """Store the values of the name of `term` in the notes that are new to it. Yield the progress before each batch.

    Each batch is committed, so an interrupted call is resumed, and concurrent calls store each value once.
    """
    quantity = _get_quantity(study, term)
    new_notes = get_published_notes(study).filter(pk__gt=quantity.last_note_id)
    last_note_id = new_notes.order_by("pk").values_list("pk", flat=True).last()
    if last_note_id is None:
        return
    notes = _filter_candidates(study, new_notes.filter(pk__lte=last_note_id), term)
    note_count = notes.count()
    read_count = 0
    for batch in iterate_note_batches(notes):
        yield read_count / max(note_count, read_count + 1)
        note_rows = list(batch.values_list("pk", "chart", "text"))
        values_by_note = term.read_values([text for _, _, text in note_rows])
        rows = {
            (note_id, chart_id, max(value.low, -MAX_MAGNITUDE), min(value.high, MAX_MAGNITUDE))
            for (note_id, chart_id, _), values in zip(note_rows, values_by_note, strict=True)
            for value in values
        }
        _store_values(study, quantity, rows, max((note_id for note_id, _, _ in note_rows), default=0))
        read_count += len(note_rows)
    _store_values(study, quantity, set(), last_note_id)


def _get_quantity(study: Study, term: ComparisonTerm) -> IndexedQuantity:
    digest = hashlib.sha256(term.quantity_key.encode()).hexdigest()
    quantity, _ = IndexedQuantity.objects.get_or_create(study=study, digest=digest)
    return quantity


def _filter_candidates(study: Study, notes: QuerySet[Note], term: ComparisonTerm) -> QuerySet[Note]:
    """Return those of `notes` that have a word of the name of `term`, and those that are not in the word index yet."""
    search_terms = [search_term for word in term.index_words for search_term in _build_search_terms(word)]
    if not search_terms:
        return notes
    # The coverage is read before the index, so that a note that is indexed in between is not missed.
    is_unindexed = Q(pk__gt=Coverage.get_last_note_id(study))
    return notes.filter(is_unindexed | Q(pk__in=ValueList(get_search_backend().find_note_ids(search_terms))))


def _build_search_terms(word: str) -> list[SearchTerm]:
    """Return terms that find `word`, also with a number attached ("BMI32"). A short prefix would match most notes."""
    if len(word) >= MIN_PREFIX_WORD_LENGTH:
        return [SearchTerm((word[:MAX_TOKEN_LENGTH],), prefix=True)]
    return [SearchTerm((word,)), *(SearchTerm((f"{word}{digit}",), prefix=True) for digit in range(10))]


@transaction.atomic
def _store_values(
    study: Study, quantity: IndexedQuantity, rows: set[tuple[int, int, float, float]], last_note_id: int
) -> None:
    """Store `rows`, except those of notes that were erased or that another process indexed since they were read."""
    lock_study(study)
    quantity.refresh_from_db(fields=["last_note_id"])
    if last_note_id <= quantity.last_note_id:
        return
    new_note_ids = ValueList({note_id for note_id, *_ in rows if note_id > quantity.last_note_id})
    note_ids = set(Note.objects.filter(pk__in=new_note_ids).values_list("pk", flat=True))
    new_rows = [(quantity.pk, *row) for row in sorted(rows) if row[0] in note_ids]
    insert_rows(IndexedValue, ["quantity_id", "note_id", "chart_id", "low", "high"], new_rows)
    quantity.last_note_id = last_note_id
    quantity.save(update_fields=["last_note_id"])
