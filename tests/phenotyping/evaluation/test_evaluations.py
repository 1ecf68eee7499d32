"""The records of test-set evaluations, and how they respond to later changes."""

from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from annotations.phenotype_management.actions import retire_phenotype
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart
from phenotyping.classifiers.queries import get_active_models
from phenotyping.evaluation.actions import evaluate_on_test_set, set_threshold_target
from phenotyping.evaluation.models import EvaluatedChart, TestSetEvaluation
from phenotyping.evaluation.results import ModelResults
from phenotyping.imports.actions import undo_import
from phenotyping.statistics.metrics import estimate_metrics
from phenotyping.statistics.sample import ScoredSample
from tests.support.evaluation import erase_patient_by_id
from tests.support.files import build_csv, build_labels_csv, build_notes_csv
from tests.support.studies import export_rows, import_labels_csv, import_notes_csv, run_job, train_models


def test_pages_show_the_training_set_and_record_no_evaluation(model, page_client):
    assert len(page_client.get_page("model", model.pk).context["results"].sample) == 160
    page_client.get_page("report")
    assert not TestSetEvaluation.objects.exists()


def test_evaluating_shows_the_results_on_the_test_set(model, page_client):
    results = page_client.post_page("evaluate-model", model.pk).context["results"]
    assert len(results.sample) == 40
    assert results.hosmer_lemeshow.degrees_of_freedom > 0


def test_an_export_of_metrics_counts_as_an_evaluation_but_reading_one_does_not(evaluation, operator, page_client):
    page_client.get_page("model", evaluation.model_id, look=evaluation.pk)
    export_rows(operator, "metrics")
    assert "looked at up to 2 times" in page_client.get_page("report").text
    assert operator.study.events.filter(action="model.tested").count() == 2


def test_reading_stored_results_runs_no_bootstrap(evaluation, page_client, monkeypatch):
    monkeypatch.setattr(ScoredSample, "generate_bootstrap_weights", lambda _: pytest.fail("A bootstrap ran."))
    responses = [
        page_client.get_page("model", evaluation.model_id),
        page_client.get_page("model", evaluation.model_id, look=evaluation.pk),
        page_client.get_page("api-models-results", evaluation.model_id),
        page_client.get_page("report"),
    ]
    assert [response.status_code for response in responses] == [200] * 4


def test_the_upgrade_stores_the_metrics_of_an_existing_evaluation(evaluation):
    TestSetEvaluation.objects.update(metrics=None, metrics_chart_count=None)
    import_module("phenotyping.migrations.0012_backfill_evaluation_metrics").store_evaluation_metrics(apps, None)
    evaluation.refresh_from_db()
    assert evaluation.metrics == estimate_metrics(evaluation.load_sample(), evaluation.threshold)
    assert evaluation.metrics_chart_count == 40


def test_stored_metrics_of_more_charts_than_remain_are_not_used(model, evaluation):
    evaluation.refresh_from_db()
    evaluation.charts.first().delete()
    expected = estimate_metrics(evaluation.load_sample(), evaluation.threshold)
    assert ModelResults.load(model, evaluation).metrics == expected != evaluation.metrics


def test_the_page_and_api_mark_an_evaluation_at_an_earlier_threshold(model, evaluation, operator, page_client):
    set_threshold_target(actor=operator, model=model, metric="sensitivity", target=1)
    training_results, test_results = page_client.get_page("api-models-results", model.pk).json()
    [sentence] = test_results["changes_since"]
    assert training_results["changes_since"] == []
    assert test_results["threshold"] == evaluation.threshold
    assert "but v1 now flags from" in sentence
    assert sentence in page_client.get_page("model", model.pk, look=evaluation.pk).text


def test_an_erased_test_patient_is_removed_from_the_evaluation_and_its_metrics(model, evaluation, operator):
    evaluated_charts = EvaluatedChart.objects.filter(chart=Chart.objects.get(external_id="n4").pk)
    assert evaluated_charts.exists()
    erase_patient_by_id(operator, "p4")
    assert not evaluated_charts.exists()
    evaluation.refresh_from_db()
    results = ModelResults.load(model, evaluation)
    assert len(results.sample) == evaluation.metrics_chart_count == 39
    assert results.changes_since == ["They have been recalculated without 1 test chart deleted since."]


def test_results_count_undone_test_labels(model, operator):
    import_labels_csv(operator, build_csv(["note_id", "Alcohol"], ["n204", 1], ["n209", 0]))
    evaluation = evaluate_on_test_set(actor=operator, model=model)
    run_job(undo_import(actor=operator, source=operator.study.imports.latest("pk")))
    assert ModelResults.load(model, evaluation).changes_since == ["They rest on 2 labels since changed or withdrawn."]


def test_the_model_of_a_retired_phenotype_cannot_be_evaluated(model, operator):
    retire_phenotype(actor=operator, phenotype=model.phenotype)
    with pytest.raises(UserError, match="is retired"):
        evaluate_on_test_set(actor=operator, model=model)


def test_an_evaluation_without_test_labels_is_not_counted(operator, page_client):
    import_notes_csv(operator, build_notes_csv(range(60)))
    import_labels_csv(operator, build_labels_csv(number for number in range(60) if number % 5 != 4))
    train_models(operator, "logistic")
    model = get_active_models(operator.study).first()
    assert "no evaluation was counted" in page_client.post_page("evaluate-model", model.pk).text
    assert page_client.post(reverse("api-models-evaluate", args=[operator.study.pk, model.pk])).status_code == 400
    assert {row["n"] for row in export_rows(operator, "metrics")} == {"0"}
    assert not TestSetEvaluation.objects.exists()
    assert not operator.study.events.filter(action="model.tested").exists()
