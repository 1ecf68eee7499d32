"""Fixtures and helpers for the tests of evaluations and reports."""

import pytest

from chartreview.notes.models import Patient
from phenotyping.classifiers.queries import get_active_models
from phenotyping.erasure.actions import erase_patient
from phenotyping.evaluation.actions import evaluate_on_test_set
from tests.support import database
from tests.support.studies import run_job, run_queued_jobs, train_models

_dumps_by_kind = {}


def load_noisy_model(request, kind):
    """Return the active Alcohol model of `kind` in the `noisy` study. Each process trains it once.

    A test must request the calling fixture before any other that uses the database, and `operator` instead of `noisy`.
    """
    request.getfixturevalue("transactional_db")
    if kind in _dumps_by_kind:
        database.restore_rows(_dumps_by_kind[kind])
    else:
        operator = request.getfixturevalue("noisy_operator")
        train_models(operator, kind, phenotypes=[operator.study.phenotypes.get(name="Alcohol")])
        _dumps_by_kind[kind] = database.dump_rows()
    operator = request.getfixturevalue("operator")
    run_queued_jobs(operator)  # Builds the search index, which a dump does not contain.
    return get_active_models(operator.study).get()


@pytest.fixture
def model(request):
    """A logistic model with 160 training charts and 40 test charts."""
    return load_noisy_model(request, "logistic")


@pytest.fixture
def evaluation(model, operator):
    return evaluate_on_test_set(actor=operator, model=model)


def erase_patient_by_id(operator, external_id):
    job = run_job(erase_patient(actor=operator, patient=Patient.objects.get(external_id=external_id)))
    assert job.state == "done", job.error
