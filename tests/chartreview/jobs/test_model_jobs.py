"""How training and scoring jobs behave when they overlap, or when stored data is damaged."""

import pytest

from chartreview.jobs.runner import claim_job
from phenotyping.classifiers.models import ModelArtifact, Prediction, Vectors
from phenotyping.classifiers.queries import get_active_models, get_unscored_charts
from phenotyping.scoring.actions import request_scoring
from phenotyping.scoring.tasks import predictions
from phenotyping.training.actions import request_training
from phenotyping.training.tasks import pipeline
from tests.support import files, studies


@pytest.mark.slow
def test_notes_imported_during_training_are_scored_by_the_old_models_and_then_the_new(trained_operator, monkeypatch):
    def score_then_import(*arguments, **options):
        predictions.score_unscored_charts(*arguments, **options)
        studies.import_notes_csv(trained_operator, files.build_notes_csv([90]))
        assert {job.state for job in studies.run_queued_jobs(trained_operator)} == {"done"}
        assert Prediction.objects.filter(model__active=True).count() == 2 * 81

    monkeypatch.setattr(pipeline, "score_unscored_charts", score_then_import)
    assert studies.train_models(trained_operator).state == "done"
    studies.run_queued_jobs(trained_operator)
    models = get_active_models(trained_operator.study)
    assert [model.version for model in models] == [2, 2]
    assert [get_unscored_charts(trained_operator.study, model).count() for model in models] == [0, 0]


def test_a_training_request_joins_the_running_job_unless_labels_have_changed(labelled_operator):
    running_job = claim_job(request_training(actor=labelled_operator).pk)
    assert request_training(actor=labelled_operator) == running_job
    studies.import_labels_csv(labelled_operator, files.build_labels_csv([70]))
    assert request_training(actor=labelled_operator) != running_job


@pytest.mark.slow
def test_scoring_names_a_damaged_model_and_continues_with_the_others(trained_operator):
    damaged_model, intact_model = get_active_models(trained_operator.study)
    artifacts = ModelArtifact.objects.filter(model=damaged_model)
    artifacts.update(weights=bytes(artifacts.get().weights)[:-1] + b"?")
    studies.import_notes_csv(trained_operator, files.build_notes_csv([90]))
    job = studies.run_job(request_scoring(actor=trained_operator))
    assert job.error.startswith("The stored weights of Alcohol v1 are damaged")
    assert (damaged_model.predictions.count(), intact_model.predictions.count()) == (80, 81)


@pytest.mark.slow
def test_damaged_word_vectors_are_replaced_by_the_next_training(trained_operator):
    Vectors.objects.update(data=b"damaged")
    assert "Train again" in studies.train_models(trained_operator).error
    assert studies.train_models(trained_operator).state == "done"
