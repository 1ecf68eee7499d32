"""Fixtures for the tests of jobs."""

from datetime import timedelta

import pytest
from django.utils import timezone

from chartreview.jobs import queue
from chartreview.jobs.identity import MACHINE_ID
from chartreview.jobs.models import Job, Worker
from chartreview.notes.importing.actions import request_note_import
from tests.support import files


@pytest.fixture
def enqueue_import(operator):
    """A function that queues an import of the synthetic notes with the given numbers."""

    def enqueue(note_numbers=range(5), *, actor=operator, send=True):
        return request_note_import(actor=actor, upload=[files.build_notes_csv(note_numbers)], send=send)

    return enqueue


@pytest.fixture
def expire_leases():
    return lambda: Job.objects.update(due_at=timezone.now() - timedelta(seconds=1))


@pytest.fixture
def sent_job_ids(monkeypatch):
    """The job IDs that would have been sent to the broker."""
    job_ids = []
    monkeypatch.setattr(queue, "send_message", job_ids.append)
    return job_ids


@pytest.fixture
def two_workers(operator, sent_job_ids):
    for name in ("one", "two"):
        Worker.objects.create(name=name, machine=MACHINE_ID, seen_at=timezone.now() + timedelta(days=1))
