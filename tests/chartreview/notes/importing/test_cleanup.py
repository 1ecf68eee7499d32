"""Cleaning up after an import of notes that was killed."""

import pytest
from django.db.models import Max

from chartreview.jobs.models import Job, JobState
from chartreview.jobs.queue import cancel_job
from chartreview.jobs.recovery import cancel_orphaned_jobs
from chartreview.jobs.runner import attempt_job
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.importing import tasks
from chartreview.notes.importing.actions import request_note_import
from chartreview.notes.importing.writer import NoteWriter
from chartreview.notes.models import Chart, Note, Patient
from chartreview.notes.queries import get_finished_imports, get_published_notes
from tests.support.files import build_csv
from tests.support.imports import undo_import
from tests.support.jobs import simulate_command_kill
from tests.support.studies import import_notes_csv

HEADER = ["note_id", "encounter_id", "patient_id", "text"]
ROWS = [[f"n{number}", f"e{number % 20}", f"p{number % 10}", f"text {number}"] for number in range(100)]
NOTES_CSV = build_csv(HEADER, *ROWS)


class SimulatedKill(BaseException):
    """No handler of the job catches it, so the job's row stays as SIGKILL would leave it."""


def run_killed_import(operator):
    """Start importing `NOTES_CSV`, kill the run after 30 notes, and return its job."""
    write = NoteWriter.write

    def write_until_killed(writer, notes):
        if writer.added_count == 30:
            raise SimulatedKill
        write(writer, notes)

    job = request_note_import(actor=operator, upload=[NOTES_CSV], send=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tasks, "NOTES_PER_BATCH", 10)
        patch.setattr(NoteWriter, "write", write_until_killed)
        with pytest.raises(SimulatedKill):
            attempt_job(job.pk)
    assert Note.objects.count() == 30
    assert not get_published_notes(operator.study).exists()
    return job


def fail_without_cleanup(job):
    """Free the lane and leave the job's rows, so that only the next import can remove them."""
    Job.objects.filter(pk=job.pk).update(state=JobState.FAILED, token=None)


@pytest.mark.parametrize("unit", ["note", "encounter", "patient"])
def test_repeating_a_killed_import_adds_every_note(operator, unit):
    set_chart_unit(actor=operator, unit=unit)
    run_killed_import(operator)
    simulate_command_kill()
    cancel_orphaned_jobs()  # as the next command does when it starts
    assert import_notes_csv(operator, NOTES_CSV).report == ["Added 100 notes."]
    assert get_published_notes(operator.study).count() == 100
    assert operator.study.imports.count() == 1


@pytest.mark.parametrize("unit", ["note", "encounter", "patient"])
def test_the_next_import_removes_the_rows_of_an_unfinished_one(operator, unit):
    set_chart_unit(actor=operator, unit=unit)
    killed_job = run_killed_import(operator)
    fail_without_cleanup(killed_job)
    assert import_notes_csv(operator, NOTES_CSV).report == ["Added 100 notes."]
    tasks.discard_note_import(killed_job)
    assert get_published_notes(operator.study).count() == 100
    assert Note.objects.count() == 100
    assert operator.study.imports.count() == 1


def test_a_malformed_file_after_a_killed_import_is_rejected_and_leaves_no_rows(operator):
    fail_without_cleanup(run_killed_import(operator))
    job = import_notes_csv(operator, build_csv(HEADER, ["x", "e0", "", "text"]))
    assert job.error == "Row 2: patient_id is empty."
    assert [model.objects.count() for model in (Note, Chart, Patient)] == [0, 0, 0]


def test_cancelling_keeps_the_notes_that_an_earlier_release_published(operator):
    set_chart_unit(actor=operator, unit="patient")
    killed_job = run_killed_import(operator)
    last_note_id = Note.objects.filter(chart__external_id="p0").aggregate(last=Max("pk"))["last"]
    Chart.objects.filter(external_id="p0").update(last_note_id=last_note_id)

    cancel_job(actor=operator, job=killed_job)
    assert get_published_notes(operator.study).count() == 3
    assert Note.objects.count() == 3
    assert Chart.objects.count() == 1
    source = get_finished_imports(operator.study).get()
    assert source.report == ["This import was interrupted. Kept, for being in use: 3 notes."]
    assert undo_import(operator) == ["Removed 3 notes."]
