"""The retraining that follows a removal."""

import pytest

from chartreview.jobs.queue import cancel_job
from chartreview.notes.models import Patient
from phenotyping.classifiers.queries import get_active_models
from phenotyping.erasure import actions
from tests.support.studies import export_rows, run_job, run_queued_jobs


def request_erasure(actor, patient_id):
    return actions.erase_patient(actor=actor, patient=Patient.objects.get(external_id=patient_id))


def list_active_models(actor):
    return sorted(get_active_models(actor.study).values_list("phenotype__name", "kind", "version"))


@pytest.mark.slow
def test_erasing_an_unlabelled_patient_retrains_with_the_next_version_numbers(trained_operator):
    run_queued_jobs(trained_operator)
    job = run_job(request_erasure(trained_operator, "p78"))
    assert "Retraining was queued" in job.report[-1]
    run_queued_jobs(trained_operator)
    assert list_active_models(trained_operator) == [("Alcohol", "cnn", 2), ("Obesity", "cnn", 2)]
    assert len(export_rows(trained_operator, "predictions")) == 2 * 79


@pytest.mark.slow
def test_a_series_of_erasures_costs_one_retraining_of_the_same_kind(logistic_operator):
    for patient_id in ("p0", "p1", "p2"):
        assert run_job(request_erasure(logistic_operator, patient_id)).state == "done"
    assert [job.kind for job in run_queued_jobs(logistic_operator)] == ["train"]
    assert list_active_models(logistic_operator) == [("Alcohol", "logistic", 2), ("Obesity", "logistic", 2)]


@pytest.mark.slow
def test_cancelling_an_erasure_requeues_the_retraining_that_it_replaced(logistic_operator):
    run_job(request_erasure(logistic_operator, "p0"))
    cancel_job(actor=logistic_operator, job=request_erasure(logistic_operator, "p1"))
    run_queued_jobs(logistic_operator)
    assert len(list_active_models(logistic_operator)) == 2
