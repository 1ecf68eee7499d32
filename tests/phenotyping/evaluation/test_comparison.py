"""Model comparisons, hyperparameter searches and validation protocols."""

import pytest

from phenotyping.classifiers.models import Prediction, TrainedModel
from phenotyping.classifiers.queries import get_active_models
from phenotyping.training.models import Trial
from phenotyping.training.recipes import Recipe
from phenotyping.training.tasks import fitting
from tests.support.files import build_labels_csv
from tests.support.studies import import_labels_csv, run_queued_jobs, train_models

LOGISTIC = Recipe("logistic", overrides={"ngrams": "1", "tfidf": "no"})
SPARSE_LOGISTIC = Recipe("sparse-logistic")


@pytest.fixture
def comparison_job(noisy_operator):
    phenotypes = [noisy_operator.study.phenotypes.first()]
    return train_models(noisy_operator, recipes=[LOGISTIC, SPARSE_LOGISTIC], phenotypes=phenotypes, compare=True)


@pytest.mark.slow
def test_a_comparison_of_phrase_widths_trains_each_width_and_activates_nothing(noisy_operator, page_client):
    page_client.post_page("comparisons", models=[LOGISTIC.title, SPARSE_LOGISTIC.title], widths="on")
    *_, job = run_queued_jobs(noisy_operator)
    assert job.report == ["Trained 20 models."]
    assert not get_active_models(noisy_operator.study).exists()
    assert Prediction.objects.count() == 20 * 200
    plot = page_client.get_page("comparison", job.pk).context["comparison"].phrase_width_plot
    assert [[width for width, _ in series.points] for series in plot.series] == [[1, 2, 3, 4, 5]] * 2


def test_each_model_is_tested_against_the_first(comparison_job, page_client):
    [test] = page_client.get_page("comparison", comparison_job.pk).context["comparison"].tests
    result = test.result
    assert result.model.title == SPARSE_LOGISTIC.title
    assert (result.auroc.test_name, result.accuracy.test_name, result.chart_count) == ("DeLong", "McNemar", 160)
    assert test.auroc_p_value >= result.auroc.p_value


def test_evaluating_a_comparison_tests_its_models_on_the_test_set(comparison_job, page_client):
    [test] = page_client.post_page("comparison", comparison_job.pk).context["comparison"].tests
    assert test.result.chart_count == 40


def test_the_api_keys_of_a_comparison_are_stable(comparison_job, page_client):
    body = page_client.get_page("api-comparisons-detail", comparison_job.pk).json()
    assert body["test"] == {"figures": [], "tests": [], "changes_since": []}
    assert " ".join(body["training"]["figures"][0]) == "phenotype model n positives metric value low high"
    assert (
        " ".join(body["training"]["tests"][0]) == "phenotype model against n figure difference low high test p p_holm"
    )


def test_a_comparison_of_one_model_is_counted_in_the_singular(labelled_operator, page_client):
    train_models(labelled_operator, recipes=[Recipe("logistic")], compare=True)
    assert "See 1 model<" in page_client.get_page("comparisons").text


def test_labels_that_settle_during_a_comparison_reach_none_of_its_models(labelled_operator, monkeypatch):
    def import_labels_after_first_fit():
        if TrainedModel.objects.exists():
            import_labels_csv(labelled_operator, build_labels_csv(range(60, 80)))

    monkeypatch.setattr(fitting, "limit_thread_count", import_labels_after_first_fit)  # It is called before each fit.
    assert train_models(labelled_operator, recipes=[LOGISTIC, SPARSE_LOGISTIC], compare=True).state == "done"
    assert labelled_operator.study.phenotypes.first().labels.count() == 80
    assert [model.positives + model.negatives for model in TrainedModel.objects.all()] == [48] * 4


@pytest.mark.slow
def test_a_search_keeps_its_best_trial_and_is_reproducible_from_its_seed(noisy_operator):
    phenotype = noisy_operator.study.phenotypes.first()
    for _ in range(2):
        train_models(noisy_operator, "logistic", phenotypes=[phenotype], search=4, seed=3)
    first, second = TrainedModel.objects.order_by("version")
    assert (first.search, first.settings) == (second.search, second.settings)
    assert len({settings for settings, _ in first.search}) > 1
    assert first.get_metric("average_precision")["value"] == max(score for _, score in first.search)
    assert not Trial.objects.exists()


@pytest.mark.parametrize(("protocol", "validation_count"), [("70/10/20", 20), ("60/20/20", 40)])
def test_a_holdout_protocol_evaluates_a_model_on_its_validation_set(noisy_operator, protocol, validation_count):
    train_models(
        noisy_operator,
        "logistic",
        "words",
        {"protocol": protocol},
        phenotypes=[noisy_operator.study.phenotypes.first()],
    )
    assert len(get_active_models(noisy_operator.study).get().artifact.held_out) == validation_count


@pytest.mark.parametrize(
    ("path", "body"),
    [("models/", {"model": "logistic"}), ("comparisons/", {"models": [{"kind": "forest"}, {"model": "logistic"}]})],
)
def test_an_unknown_field_is_rejected_instead_of_training_a_default_model(labelled_operator, admin_api, path, body):
    response = admin_api.post(path, **body)
    assert response.status_code == 400
    assert "model'. Use: " in response.text
