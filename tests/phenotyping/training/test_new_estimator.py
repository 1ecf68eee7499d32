"""An estimator that is added by one class and one registry line works throughout the application."""

import numpy as np
import pytest

from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart
from phenotyping.classifiers.queries import get_active_models, require_active_model
from phenotyping.engine.base import Estimator
from phenotyping.engine.registry import ESTIMATOR_PATHS
from phenotyping.sharing.exporting import export_bundle
from tests.support.files import build_notes_csv
from tests.support.studies import import_notes_csv, run_queued_jobs, train_models
from tests.support.vocabularies import create_vocabulary

KEYWORDS = ("vodka", "obese")


class KeywordCentroidEstimator(Estimator):
    """A nearest-centroid classifier on whether a chart contains each of KEYWORDS."""

    title = "Keyword centroids"
    summary = "Compares the keywords of a chart with those of each class."
    inputs = ("words", "concepts")

    def fit(self, charts, labels, *, sample_weight, context):
        features = self.extract_features(charts)
        self.weights = features[labels].mean(axis=0) - features[~labels].mean(axis=0)
        return self

    def decision_function(self, charts):
        return self.extract_features(charts) @ self.weights

    def to_arrays(self):
        return {"weights": self.weights}

    @classmethod
    def from_arrays(cls, input, arrays, symbols):
        estimator = cls(input, {})
        estimator.weights = arrays["weights"]
        return estimator

    @staticmethod
    def extract_features(charts):
        texts = [" ".join(document.text for document in chart) for chart in charts]
        return np.array([[keyword in text for keyword in KEYWORDS] for text in texts], float)


@pytest.fixture(autouse=True)
def _register_estimator(monkeypatch):
    monkeypatch.setitem(ESTIMATOR_PATHS, "centroids", f"{__name__}:KeywordCentroidEstimator")


@pytest.fixture
def model(labelled_operator, page_client):
    """The active model for Alcohol, after a training that was requested from the Models page."""
    phenotype = labelled_operator.study.phenotypes.get(name="Alcohol")
    page_client.post_page("models", phenotype=phenotype.pk, kind="centroids")
    run_queued_jobs(labelled_operator)
    return require_active_model(phenotype)


def list_flagged_chart_ids(model):
    return {prediction.chart.external_id for prediction in model.predictions.all() if prediction.is_flagged}


def test_it_is_a_choice_in_the_training_form(labelled_operator, page_client):
    assert '<option value="centroids">Keyword centroids</option>' in page_client.get_page("models").text


def test_it_is_a_choice_in_the_comparison_form(labelled_operator, page_client):
    assert 'value="Keyword centroids"' in page_client.get_page("comparisons").text


def test_it_is_accepted_by_the_api(labelled_operator, admin_api):
    assert admin_api.post("models/", kind="centroids").status_code == 202


def test_it_is_trained_and_activated(model):
    assert (model.kind, model.title, model.version, model.auroc["value"]) == ("centroids", "Keyword centroids", 1, 1)


def test_it_scores_existing_and_new_charts(labelled_operator, model):
    import_notes_csv(labelled_operator, build_notes_csv(range(80, 86)))
    run_queued_jobs(labelled_operator)
    assert model.predictions.count() == 86
    assert list_flagged_chart_ids(model) == {f"n{number}" for number in range(0, 86, 3)}


def test_its_flags_are_shown_without_highlights(model, page_client):
    page = page_client.get_page("chart", Chart.objects.get(external_id="n0").pk)
    assert '<span class="state">Flagged</span>' in page.text
    assert page.context["marks"] == []


def test_it_is_not_shareable(labelled_operator, model):
    with pytest.raises(UserError, match="cannot be shared"):
        export_bundle(actor=labelled_operator, model=model)


def test_it_is_not_shareable_on_an_input_that_other_estimators_share(labelled_operator):
    create_vocabulary(labelled_operator, {"C1": "vodka"})
    train_models(labelled_operator, "centroids", "concepts")
    with pytest.raises(UserError, match="not been declared safe to share"):
        export_bundle(actor=labelled_operator, model=get_active_models(labelled_operator.study).first())
