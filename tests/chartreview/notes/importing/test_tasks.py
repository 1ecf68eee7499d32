"""The job that imports notes."""

import pytest
from django.db import connection

from chartreview.jobs.runner import attempt_job
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.importing.actions import request_note_import
from chartreview.notes.models import Chart, Note, Patient
from chartreview.notes.queries import get_chart_notes, get_published_charts, get_published_notes
from tests.support.files import build_csv, build_notes_csv
from tests.support.studies import import_notes_csv

HEADER = ["note_id", "patient_id", "split", "text"]
ENCOUNTER_HEADER = ["note_id", "subject_id", "hadm_id", "text"]


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("chartreview.notes.importing.tasks.NOTES_PER_BATCH", 20)


@pytest.fixture
def encounter_operator(operator):
    """The operator of a study whose charts are the encounters e1 and e2 of patient p, with one note each."""
    set_chart_unit(actor=operator, unit="encounter")
    import_notes_csv(operator, build_csv(ENCOUNTER_HEADER, ["a", "p", "e1", "one"], ["b", "p", "e2", "two"]))
    return operator


def test_importing_a_file_twice_adds_nothing(operator):
    import_notes_csv(operator, build_notes_csv(range(3)))
    job = import_notes_csv(operator, build_notes_csv(range(3)))
    assert job.report == ["Added 0 notes.", "Already in the study: 3 notes."]


def test_a_stored_id_with_different_text_is_reported_and_not_overwritten(operator):
    import_notes_csv(operator, build_csv(HEADER, ["01", "p", "", "first\r\nline"]))
    job = import_notes_csv(operator, build_csv(HEADER, ["1", "p", "", "another id"], ["01", "p", "", "second"]))
    assert dict(Note.objects.values_list("external_id", "text")) == {"01": "first\nline", "1": "another id"}
    assert job.report[1:] == ["Not imported, because the id is in the study with other text: 1 row (row 3)."]


def test_a_blank_note_is_skipped_and_reported(operator):
    job = import_notes_csv(operator, build_csv(HEADER, ["1", "p", "", "text"], ["2", "p", "", " "]))
    assert job.report == ["Added 1 note.", "Skipped for having no text: 1 row (row 3)."]


@pytest.mark.usefixtures("small_batches")
def test_an_error_in_a_later_batch_removes_the_earlier_batches(operator):
    import_notes_csv(operator, build_csv(HEADER, ["old", "p0", "", "text"]))
    initial_patients = list(Patient.objects.values())
    job = import_notes_csv(operator, build_notes_csv(range(25)) + b"last,p,sideways,text\n")
    assert job.error == "Row 27: split must be train, test or empty."
    assert Note.objects.count() == 1
    assert Chart.objects.count() == 1
    assert list(Patient.objects.values()) == initial_patients


@pytest.mark.usefixtures("small_batches")
def test_notes_are_unpublished_until_their_import_finishes(operator):
    study = operator.study
    counts = []

    def record_counts(stage, progress):
        counts.append((Note.objects.count(), get_published_notes(study).count(), get_published_charts(study).count()))

    job = request_note_import(actor=operator, upload=[build_notes_csv(range(45))])
    attempt_job(job.pk, record_counts)
    assert counts[-1] == (45, 0, 0)
    assert get_published_notes(study).count() == 45


def test_a_split_cell_overrides_the_hashed_split_of_the_patient(operator):
    import_notes_csv(operator, build_csv(HEADER, ["a", "1", "", "x"], ["b", "1", "Test", "y"]))
    assert Patient.objects.get().split == "test"


def test_two_splits_for_a_patient_in_one_file_are_rejected(operator):
    job = import_notes_csv(operator, build_csv(HEADER, ["a", "1", "train", "x"], ["b", "1", "test", "y"]))
    assert "Row 3: its split is test" in job.error


def test_a_split_that_contradicts_an_earlier_file_is_rejected(operator):
    import_notes_csv(operator, build_csv(HEADER, ["a", "1", "train", "x"]))
    job = import_notes_csv(operator, build_csv(HEADER, ["b", "1", "test", "y"]))
    assert "Row 2: its split is test" in job.error


def test_a_later_note_is_added_to_the_chart_of_its_encounter(encounter_operator):
    import_notes_csv(encounter_operator, build_csv(ENCOUNTER_HEADER, ["c", "p", "e1", "three"]))
    notes = get_chart_notes(Chart.objects.get(external_id="e1"))
    assert [note.text for note in notes] == ["one", "three"]


def test_a_note_whose_encounter_belongs_to_another_patient_is_rejected(encounter_operator):
    job = import_notes_csv(encounter_operator, build_csv(ENCOUNTER_HEADER, ["d", "q", "e1", "four"]))
    assert "another patient" in job.error


def test_identical_texts_without_patient_ids_are_reported_and_share_a_split(operator):
    rows = [[number, f"text {number % 20}"] for number in range(200)]
    job = import_notes_csv(operator, build_csv(["note_id", "transcription"], *rows))
    assert job.report[1:] == [
        "Identical to another note: 180 notes, of 20 texts.",
        "The file has no patient column, so each note counts as its own patient.",
    ]
    assert Note.objects.values("digest", "chart__patient__split").distinct().count() == 20
    assert Patient.objects.values("split").distinct().count() == 2


@pytest.mark.parametrize(
    ("row", "difference"), [(["b", "q", "e2", "two"], "patient"), (["b", "p", "e3", "two"], "encounter")]
)
def test_a_stored_note_with_another_patient_or_encounter_is_reported(encounter_operator, row, difference):
    job = import_notes_csv(encounter_operator, build_csv(ENCOUNTER_HEADER, ["a", "p", "e1", "one"], row))
    assert job.report[1:3] == [
        "Unchanged: 1 note.",
        f"Not imported, because the id is in the study with another {difference}: 1 row (row 3).",
    ]


@pytest.mark.postgresql
def test_postgresql_knows_the_size_of_a_new_study_before_its_import_ends(operator, small_batches, monkeypatch):
    monkeypatch.setattr("chartreview.notes.importing.writer.MIN_ANALYZED_NOTES", 20)
    job = import_notes_csv(operator, build_notes_csv(range(45)) + b"last,p,sideways,text\n")
    with connection.cursor() as cursor:
        cursor.execute("SELECT reltuples FROM pg_class WHERE relname = 'notes_chart'")
        assert (bool(job.error), cursor.fetchone()) == (True, (40,))
