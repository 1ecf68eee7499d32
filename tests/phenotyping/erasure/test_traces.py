"""Erasure deletes every copy of a patient's text and id."""

from contextlib import closing, contextmanager
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.db.models import F

from chartreview.jobs.recovery import cleanup_due
from chartreview.notes.models import Patient
from chartreview.notes.uploads.actions import stage_upload
from phenotyping.classifiers.models import TrainedModel
from phenotyping.erasure import actions, completion
from phenotyping.erasure.models import PendingPurge
from tests.support.files import build_csv, build_notes_csv
from tests.support.servers import wait_until
from tests.support.storage import read_stored_bytes
from tests.support.studies import import_notes_csv, run_job, run_queued_jobs, train_models

SURNAME = "wolstenholme"
PATIENT_ID = "mrn-9902"
PATIENT_FILE = build_csv(
    ["note_id", "patient_id", "text"], *([name, PATIENT_ID, f"Mr {SURNAME} left. {SURNAME} is well."] for name in "xy")
)


def erase_patient(actor):
    run_queued_jobs(actor)
    job = run_job(actions.erase_patient(actor=actor, patient=Patient.objects.get(external_id=PATIENT_ID)))
    assert job.state == "done", job.error
    return job


def list_traces():
    stored_bytes = read_stored_bytes()
    return [word for word in (SURNAME, PATIENT_ID) if word.encode() in stored_bytes]


@contextmanager
def hold_snapshot():
    """Keep a read transaction open on a separate connection, as a backup does."""
    with closing(connection.copy()) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ")
        cursor.execute("SELECT count(*) FROM notes_note, notes_patient")
        yield


def analyze_tables():
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("ANALYZE notes_note, notes_patient, search_words")


def test_erasure_discards_a_pending_upload(operator):
    import_notes_csv(operator, PATIENT_FILE)
    stage_upload(actor=operator, content="notes", file=ContentFile(PATIENT_FILE, "notes.csv"))
    assert erase_patient(operator).report == ["Removed 2 notes, 1 waiting file."]
    assert list_traces() == []


@pytest.mark.parametrize("other_note_count", [0, 20])
def test_erasure_purges_the_databases_own_copies_with_or_without_remaining_rows(operator, other_note_count):
    import_notes_csv(operator, PATIENT_FILE)
    if other_note_count:
        import_notes_csv(operator, build_notes_csv(range(other_note_count)))
    run_queued_jobs(operator)
    analyze_tables()
    erase_patient(operator)
    assert list_traces() == []


@pytest.mark.slow
def test_erasure_during_a_long_read_finishes_and_the_reconciler_completes_the_purge(operator):
    import_notes_csv(operator, PATIENT_FILE)
    run_queued_jobs(operator)
    analyze_tables()
    with hold_snapshot():
        assert completion.PURGE_DEFERRED_MESSAGE in erase_patient(operator).report
        assert list_traces()
    cleanup_due.send(None)
    wait_until(lambda: not PendingPurge.objects.exists(), "the purge")
    assert list_traces() == []


@pytest.mark.slow
def test_vectors_are_deleted_even_if_their_timestamp_precedes_the_note(labelled_operator):
    import_notes_csv(labelled_operator, PATIENT_FILE)
    run_queued_jobs(labelled_operator)
    train_models(labelled_operator)
    labelled_operator.study.vectors.update(created_at=F("created_at") - timedelta(days=1))
    erase_patient(labelled_operator)
    assert list_traces() == []


@pytest.mark.slow
def test_models_stay_if_their_vectors_were_trained_before_the_patient_was_imported(trained_operator):
    import_notes_csv(trained_operator, PATIENT_FILE)
    erase_patient(trained_operator)
    assert (TrainedModel.objects.filter(active=True).count(), run_queued_jobs(trained_operator)) == (2, [])
