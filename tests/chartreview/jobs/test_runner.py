"""Claiming and running a job."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from chartreview.jobs import recovery
from chartreview.jobs.models import StagedChunk
from chartreview.jobs.runner import JobRun, JobStoppedError, attempt_job, claim_job
from chartreview.lib.logs import RedactingFormatter
from chartreview.notes.importing.writer import NoteWriter
from chartreview.notes.models import Note
from tests.support import studies


@pytest.fixture
def stale_run(enqueue_import, expire_leases):
    """A run whose lease has expired, and whose job another run has claimed."""
    job = enqueue_import()
    run = JobRun(claim_job(job.pk))
    expire_leases()
    recovery.requeue_abandoned_jobs()
    assert claim_job(job.pk)
    return run


def test_duplicate_messages_run_a_job_once(enqueue_import):
    job = enqueue_import(range(5))

    def deliver_message(_):
        attempt_job(job.pk)
        connection.close()

    with ThreadPoolExecutor(5) as executor:
        list(executor.map(deliver_message, range(5)))
    job.refresh_from_db()
    assert (job.state, job.attempts, job.report) == ("done", 1, ["Added 5 notes."])
    assert Note.objects.count() == 5
    assert not StagedChunk.objects.exists()


def test_a_run_that_lost_its_claim_cannot_open_a_transaction(stale_run):
    with pytest.raises(JobStoppedError), stale_run.transaction():
        pass


def test_a_run_that_lost_its_claim_cannot_finish_the_job(stale_run):
    with pytest.raises(JobStoppedError):
        stale_run.finish([])


def test_an_unexpected_error_is_logged_and_reported_without_its_message(enqueue_import, monkeypatch, caplog):
    patient_name = "Mrs " + "Quillfeather"  # in two parts, so that no source line contains it

    def raise_key_error(*_):
        raise KeyError(patient_name)

    monkeypatch.setattr(NoteWriter, "publish", raise_key_error)
    job = studies.run_job(enqueue_import())
    [record] = caplog.records
    record.exc_text = None  # pytest's formatter has cached the unredacted traceback
    log_line = RedactingFormatter().format(record)
    assert "KeyError" in log_line
    assert patient_name not in log_line + job.error
    assert job.state == "failed"
    assert not Note.objects.exists()
