"""Keeping the search index consistent with a study's notes."""

from typing import Any

from django.db.models import QuerySet

from chartreview.jobs.models import UNFINISHED_STATES
from chartreview.jobs.queue import enqueue_job
from chartreview.notes.models import Note
from chartreview.notes.search.backends.registry import get_search_backend
from chartreview.notes.search.jobs import INDEX_NOTES_JOB
from chartreview.notes.search.models import Coverage
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.models import Channel


def request_indexing(actor: Actor, **signal_kwargs: Any) -> None:
    # A command does not wait for the broker, because a worker also finds the job without a message.
    enqueue_job(actor=actor, kind=INDEX_NOTES_JOB, lane="search", defer_message=actor.via == Channel.COMMAND)


def resume_indexing(actor: Actor) -> None:
    """Request indexing unless a job is already unfinished. This recovers from a job that failed or was cancelled."""
    if not actor.study.jobs.filter(kind=INDEX_NOTES_JOB.name, state__in=UNFINISHED_STATES).exists():
        request_indexing(actor)


def remove_notes_from_index(actor: Actor, notes: QuerySet[Note], **signal_kwargs: Any) -> None:
    """Remove `notes` from the index. Call it in a transaction, before they are deleted."""
    lock_study(actor.study)
    indexed_notes = notes.filter(pk__lte=Coverage.get_last_note_id(actor.study))
    if indexed_notes.exists():
        get_search_backend().remove_notes(indexed_notes)
