"""Erasing a patient or a study."""

import pytest
from django.apps import apps

from chartreview.jobs.runner import attempt_job
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.importing.actions import request_note_import
from chartreview.notes.models import Note, Patient
from chartreview.records.models import RepeatedFact, RosterEntry
from chartreview.studies.models import AuditEvent
from phenotyping.classifiers.models import TrainedModel
from phenotyping.erasure.actions import erase_patient, erase_study
from tests.support.files import build_csv
from tests.support.rating import open_round, rate_all_charts
from tests.support.records import import_records_csv
from tests.support.storage import read_stored_bytes
from tests.support.studies import create_member, import_notes_csv, run_job, run_queued_jobs, train_models

SURNAME = "brackenthorpe"  # used by no other test, since the search index is not emptied between tests


@pytest.mark.slow
def test_erasing_a_patient_leaves_no_trace_of_their_words_or_id(labelled_operator, page_client):
    text = f"Mrs {SURNAME} was seen. {SURNAME} went home."
    import_notes_csv(labelled_operator, build_csv(["note_id", "patient_id", "text"], ["x", "mrn-4471", text]))
    run_queued_jobs(labelled_operator)
    train_models(labelled_operator)
    train_models(labelled_operator, "logistic")
    assert SURNAME.encode() in read_stored_bytes()

    assert page_client.post_page("erase-patient", patient_id="mrn-4471").context["counts"] == {"note": 1, "model": 2}
    page_client.post_page("erase-patient", patient_id="mrn-4471", confirmed="yes")
    run_queued_jobs(labelled_operator)
    assert "Removed 2 models, 1 note." in page_client.get_page("data").text
    stored_bytes = read_stored_bytes()
    assert SURNAME.encode() not in stored_bytes
    assert b"mrn-4471" not in stored_bytes
    assert Note.objects.count() == 80
    assert {model.kind for model in TrainedModel.objects.all()} == {"logistic"}


@pytest.mark.slow
def test_a_model_that_was_trained_on_an_erased_patients_label_is_deleted(logistic_operator):
    run_job(erase_patient(actor=logistic_operator, patient=Patient.objects.get(external_id="p0")))
    assert not TrainedModel.objects.exists()


@pytest.mark.slow
def test_the_models_page_does_not_show_a_retired_model_as_active_after_an_erasure(logistic_operator, page_client):
    train_models(logistic_operator)
    run_queued_jobs(logistic_operator)
    run_job(erase_patient(actor=logistic_operator, patient=Patient.objects.get(external_id="p79")))
    rows = page_client.get_page("models").context["rows"]
    assert [(row.active_model, row.previous_model.kind) for row in rows] == [(None, "logistic")] * 2


def test_erasing_a_patient_deletes_the_rows_that_were_stored_for_undo(operator):
    for _ in range(2):
        import_records_csv(operator, "encounters", ["encounter_id", "patient_id", "age"], ["e", "p", 30])
        import_records_csv(operator, "codes", ["encounter_id", "code"], ["e", "I10"])
    assert (RosterEntry.objects.count(), RepeatedFact.objects.count()) == (2, 1)
    assert run_job(erase_patient(actor=operator, patient=Patient.objects.get())).state == "done"
    assert (RosterEntry.objects.count(), RepeatedFact.objects.count()) == (0, 0)


def test_an_erasure_is_rejected_while_a_job_is_unfinished(operator):
    request_note_import(actor=operator, upload=[b""])
    with pytest.raises(ConflictError):
        erase_study(actor=operator, name="Trial")


def test_erasing_a_study_requires_its_exact_name(page_client):
    assert "name exactly" in page_client.post_page("erase-study", name="trail").text


@pytest.mark.slow
def test_erasing_a_study_leaves_only_users_and_the_audit_trail(trained_operator, page_client):
    rater = create_member(trained_operator, "ann", "rater")
    open_round(trained_operator, rater, ratings_per_chart=1, size=2)
    rate_all_charts(rater)
    run_queued_jobs(trained_operator)
    page_client.post_page("erase-study", name="Trial")
    assert attempt_job(trained_operator.study.jobs.latest("pk").pk)
    non_empty_models = {model.__name__ for model in apps.get_models() if model.objects.exists()}
    assert non_empty_models == {"User", "AuditEvent", "AuditedChart", "Session", "ContentType", "Permission"}
    assert AuditEvent.objects.latest("pk").detail == {"study": "Trial"}
