"""Importing a bundle into another study, and validating and recalibrating its model there."""

import io

import pytest

from chartreview.lib.exceptions import UserError
from chartreview.studies.actions import get_or_create_study_operator
from phenotyping.classifiers.queries import get_active_models
from phenotyping.evaluation.actions import evaluate_on_test_set
from phenotyping.sharing.importing import list_study_differences, request_bundle_import, request_recalibration
from tests.support.files import build_labels_csv, build_notes_csv
from tests.support.studies import import_labels_csv, import_notes_csv, run_job
from tests.support.vocabularies import create_vocabulary

pytestmark = pytest.mark.slow

RECIPIENT_NOTE_NUMBERS = range(100, 220)


@pytest.fixture
def bundle(labelled_operator, train_bundle):
    create_vocabulary(labelled_operator, {"C1": "vodka", "C2": "afebrile", "C3": "fluids"})
    return train_bundle(labelled_operator, "naive-bayes", "concepts")


@pytest.fixture
def recipient(bundle):
    """The operator of a second study, created after the study that exported the bundle."""
    return get_or_create_study_operator("Elsewhere")


@pytest.fixture
def imported_model(recipient, bundle):
    import_notes_csv(recipient, build_notes_csv(RECIPIENT_NOTE_NUMBERS))
    create_vocabulary(recipient, {"C1": "vodka", "C2": "afebrile"})
    job = run_job(request_bundle_import(actor=recipient, file=io.BytesIO(bundle)))
    assert job.state == "done", job.error
    return get_active_models(recipient.study).get()


def test_an_imported_model_lists_the_study_differences_and_its_coverage(imported_model):
    assert list_study_differences(imported_model) == [
        "Its concepts were found with another vocabulary.",
        "Of its 3 concepts, 2 are in this study's vocabulary.",
        "2 of them occur in a sample of 120 notes.",
    ]


def test_an_import_job_reports_the_activation_as_a_past_event(imported_model):
    assert imported_model.job.report[:2] == [
        "Alcohol v1 became active, before any validation here.",
        "At import: Its concepts were found with another vocabulary.",
    ]


def test_an_imported_model_is_not_validated_without_test_labels(recipient, imported_model):
    assert evaluate_on_test_set(actor=recipient, model=imported_model) is None
    assert imported_model.needs_validation


def test_an_imported_model_is_not_recalibrated_before_its_validation(recipient, imported_model):
    import_labels_csv(recipient, build_labels_csv(RECIPIENT_NOTE_NUMBERS))
    with pytest.raises(UserError, match="first evaluated"):
        request_recalibration(actor=recipient, model=imported_model)


def test_a_validated_model_is_recalibrated_as_a_new_version(recipient, imported_model):
    import_labels_csv(recipient, build_labels_csv(RECIPIENT_NOTE_NUMBERS))
    evaluate_on_test_set(actor=recipient, model=imported_model)
    assert not get_active_models(recipient.study).get().needs_validation
    run_job(request_recalibration(actor=recipient, model=imported_model))
    model = get_active_models(recipient.study).get()
    assert (model.version, model.auroc["value"], model.needs_validation) == (2, 1, False)
    assert model.artifact.weights != imported_model.artifact.weights


def test_a_damaged_bundle_is_rejected_and_adds_nothing(recipient, bundle):
    flipped_bit_bundle = bundle[:-1] + bytes([bundle[-1] ^ 1])
    for data in (b"", bundle[:-40], flipped_bit_bundle):
        with pytest.raises(UserError):
            request_bundle_import(actor=recipient, file=io.BytesIO(data))
    assert not recipient.study.phenotypes.exists()


def test_a_concept_model_is_rejected_by_a_study_whose_vocabulary_has_none_of_its_ids(recipient, bundle):
    create_vocabulary(recipient, {"LOCAL:1": "vodka"})
    job = run_job(request_bundle_import(actor=recipient, file=io.BytesIO(bundle)))
    assert "None of this model's concepts" in job.error
    assert not get_active_models(recipient.study).exists()
