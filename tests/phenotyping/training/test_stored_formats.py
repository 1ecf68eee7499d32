"""The job kinds and job arguments that are stored in the database, and that therefore never change."""

import pytest

from chartreview.jobs.kinds import JOB_KINDS
from chartreview.jobs.models import Job
from chartreview.notes.models import Chart
from phenotyping.classifiers.queries import get_active_models
from phenotyping.scoring import jobs as scoring_jobs
from phenotyping.scoring.actions import request_attribution
from phenotyping.sharing import jobs as sharing_jobs
from phenotyping.training import jobs as training_jobs
from phenotyping.training.actions import request_activation, request_retraining, request_training
from phenotyping.training.recipes import Recipe
from tests.support.studies import run_job

STORED_RECIPE = {
    "kind": "sparse-logistic",
    "input": "words",
    "overrides": {"ngrams": "1"},
    "note_scope": {"note_types": ["Triage"], "hours": 24},
    "vetted_features": ["vodka"],
}
RECIPE = Recipe("sparse-logistic", "words", {"ngrams": "1"}, {"note_types": ["Triage"], "hours": 24}, ["vodka"])


def get_stored_fields(job):
    return Job.objects.values_list("kind", "lane", "arguments").get(pk=job.pk)


@pytest.mark.parametrize(
    ("kind", "stored_name"),
    [
        (training_jobs.TRAIN_JOB, "train"),
        (training_jobs.COMPARE_JOB, "compare"),
        (training_jobs.TRAIN_HELPER_JOB, "help_train"),
        (training_jobs.ACTIVATE_JOB, "activate"),
        (scoring_jobs.SCORE_JOB, "score"),
        (scoring_jobs.SCORE_HELPER_JOB, "help_score"),
        (scoring_jobs.SCORE_TEXT_JOB, "score-text"),
        (scoring_jobs.ATTRIBUTION_JOB, "explain"),
        (sharing_jobs.IMPORT_MODEL_JOB, "import_model"),
        (sharing_jobs.RECALIBRATE_JOB, "recalibrate"),
    ],
)
def test_a_job_kind_keeps_its_stored_name(kind, stored_name):
    assert JOB_KINDS[stored_name] is kind


def test_a_recipe_is_written_with_its_stored_keys():
    assert RECIPE.to_json() == STORED_RECIPE


def test_a_recipe_is_read_from_its_stored_keys():
    assert Recipe.from_json(STORED_RECIPE) == RECIPE


def test_a_comparison_stores_its_recipes_search_size_and_seed(labelled_operator):
    phenotype = labelled_operator.study.phenotypes.first()
    job = request_training(
        actor=labelled_operator, phenotypes=[phenotype], recipes=[RECIPE], search=2, seed=7, compare=True, send=False
    )
    expected_arguments = {"phenotypes": [phenotype.pk], "recipes": [STORED_RECIPE], "search": 2, "seed": 7}
    assert get_stored_fields(job) == ("compare", "models", expected_arguments)


def test_a_retrain_stores_its_options_and_then_the_resolved_recipes_and_seeds(labelled_operator):
    phenotype = labelled_operator.study.phenotypes.first()
    options = {"kind": "naive-bayes", "input": "words", "settings": {"folds": "2"}, "search": 1, "seed": 7}
    options |= {"note_types": [], "hours": None, "reset": True}
    job = run_job(request_retraining(actor=labelled_operator, phenotypes=[phenotype], options=options, send=False))
    expected_recipe = {
        "kind": "naive-bayes",
        "input": "words",
        "overrides": {"folds": "2"},
        "note_scope": {"note_types": [], "hours": None},
        "vetted_features": None,
    }
    expected_arguments = {"phenotypes": [phenotype.pk], "options": options, "recipes": [expected_recipe], "seeds": [7]}
    assert get_stored_fields(job) == ("train", "models", expected_arguments)


def test_an_activation_stores_its_model(trained_operator):
    model = get_active_models(trained_operator.study).first()
    model.predictions.all().delete()
    job = request_activation(actor=trained_operator, model=model)
    assert get_stored_fields(job) == ("activate", "scoring", {"model": model.pk})


def test_an_attribution_stores_its_model_and_chart(trained_operator):
    model = get_active_models(trained_operator.study).first()
    chart = Chart.objects.first()
    job = request_attribution(actor=trained_operator, model=model, chart=chart)
    assert get_stored_fields(job) == ("explain", "explain", {"model": model.pk, "chart": chart.pk})
