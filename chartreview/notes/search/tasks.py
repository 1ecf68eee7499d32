"""The jobs that add a study's unindexed notes to the indexes of words and of measurements."""

from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import QuerySet

from chartreview.jobs.runner import JobRun
from chartreview.jobs.threads import store_batches_in_background
from chartreview.lib.formatting import format_count
from chartreview.notes.models import Note
from chartreview.notes.queries import iterate_note_batches
from chartreview.notes.search.backends.base import IndexEntry
from chartreview.notes.search.backends.registry import get_search_backend
from chartreview.notes.search.comparisons import require_comparison_term
from chartreview.notes.search.measurements import index_values
from chartreview.notes.search.models import Coverage, IndexedQuantity
from chartreview.notes.search.queries import get_unindexed_notes
from chartreview.studies.actions import lock_study


class _EncodedBatch(NamedTuple):
    notes: QuerySet[Note]
    entries: list[IndexEntry]


def index_notes(run: JobRun) -> None:
    notes = get_unindexed_notes(run.job.study)
    note_count = notes.count()
    indexed_count = 0

    def encode_batches() -> Iterator[_EncodedBatch]:
        for batch in iterate_note_batches(notes):
            run.report_progress("Indexing notes", indexed_count / max(note_count, indexed_count + 1))
            yield _encode_batch(batch)

    def store_batch(batch: _EncodedBatch) -> None:
        nonlocal indexed_count
        indexed_count += _add_to_index(run, batch)

    store_batches_in_background(encode_batches(), store_batch)
    get_search_backend().optimize_index()
    with run.transaction():
        run.finish([f"Indexed {format_count(indexed_count, 'note')}."])


def index_measurements(run: JobRun) -> None:
    pending_quantities = IndexedQuantity.objects.filter(study=run.job.study).exclude(pending_comparison="")
    while quantity := pending_quantities.order_by("pk").first():
        # `index_values` is idempotent, so its writes need no fencing token.
        for fraction in index_values(run.job.study, require_comparison_term(quantity.pending_comparison)):
            run.report_progress("Reading measurements", fraction)
        with run.transaction():
            pending_quantities.filter(pk=quantity.pk).update(pending_comparison="")
    with run.transaction():
        run.finish(["The measurements can be searched for."])


def _encode_batch(notes: QuerySet[Note]) -> _EncodedBatch:
    backend = get_search_backend()
    entries = []
    for note_id, chart_id, text in notes.values_list("pk", "chart", "text"):
        entries += [IndexEntry(note_id, chart_id, tokens) for tokens in backend.encode_text(text)]
    return _EncodedBatch(notes, entries)


def _add_to_index(run: JobRun, batch: _EncodedBatch) -> int:
    """Index the notes of `batch` that have not been erased since it was encoded, and return their count."""
    study = run.job.study
    with run.transaction():
        lock_study(study)
        note_ids = set(batch.notes.values_list("pk", flat=True))
        if note_ids:
            get_search_backend().add_entries([entry for entry in batch.entries if entry.note_id in note_ids])
            Coverage.objects.update_or_create(study=study, defaults={"last_note_id": max(note_ids)})
    return len(note_ids)
