"""What the preview of notes shows, and trying a failed import again."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from chartreview.jobs.queue import cancel_job
from chartreview.notes.models import Note, Upload
from chartreview.notes.uploads.actions import stage_upload
from phenotyping.erasure.actions import erase_patient
from phenotyping.imports.actions import start_import
from phenotyping.imports.previews.uploads import preview_upload
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv, run_queued_jobs

DATED_CSV = build_csv(["date", "text"], ["05/06/2022", "One"], ["05/30/2022", "Two"])
BLANK_ID_CSV = build_csv(["Ref", "Who", "text"], [1, "p", "One"], [2, "", "Two"])
CHOICES = {"columns": {"Ref": "note_id", "Who": "patient_id"}}


def stage_notes(operator, data):
    return stage_upload(actor=operator, content="notes", file=SimpleUploadedFile("notes.csv", data))


def preview_notes(operator, data, **choices):
    return preview_upload(actor=operator, upload=stage_notes(operator, data), choices=choices)


@pytest.fixture
def failed_upload(operator):
    start_import(actor=operator, upload=stage_notes(operator, BLANK_ID_CSV), choices=CHOICES)
    run_queued_jobs(operator)
    return Upload.objects.get()


def test_the_preview_uses_the_date_order_that_a_row_after_its_sample_determines(operator, monkeypatch):
    monkeypatch.setattr("phenotyping.imports.previews.notes.MAX_PREVIEW_ROWS", 1)
    preview = preview_notes(operator, DATED_CSV)
    assert not preview.problem
    assert "Dates are read month first, because some of them can only be read that way." in preview.remarks


def test_the_preview_rejects_a_date_order_that_the_file_contradicts(operator):
    assert "cannot be read day first" in preview_notes(operator, DATED_CSV, date_order="day-first").problem


def test_the_preview_shows_how_lines_are_joined(operator):
    preview = preview_notes(operator, build_csv(["note_id", "line", "text"], [1, 1, "Called"], [1, 2, "No answer"]))
    assert preview.remarks[0].endswith("“Called” and “No answer” become “Called ↵ No answer”.")


def test_a_failed_import_keeps_its_upload_with_its_choices_and_error(failed_upload):
    assert failed_upload.job is None
    assert failed_upload.choices == CHOICES
    assert failed_upload.error == "Row 3: patient_id (the column “Who”) is empty."


def test_a_failed_import_can_be_tried_again_with_other_choices(operator, failed_upload):
    start_import(actor=operator, upload=failed_upload, choices={"columns": {"Ref": "note_id"}})
    run_queued_jobs(operator)
    assert Note.objects.count() == 2
    assert not Upload.objects.exists()


def test_erasing_a_patient_deletes_the_upload_of_a_failed_import(operator, failed_upload):
    import_notes_csv(operator, build_csv(["patient_id", "text"], ["p", "Earlier"]))
    run_queued_jobs(operator)
    erase_patient(actor=operator, patient=operator.study.patients.get())
    run_queued_jobs(operator)
    assert not Upload.objects.exists()


def test_a_cancelled_import_deletes_its_upload(operator):
    job = start_import(actor=operator, upload=stage_notes(operator, BLANK_ID_CSV), choices=CHOICES)
    cancel_job(actor=operator, job=job)
    assert not Upload.objects.exists()
