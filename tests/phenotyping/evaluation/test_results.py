"""A model's metrics, confusion matrix, threshold and suspected label errors."""

import random

import pytest
from sklearn import metrics

from annotations.labels.models import Label
from phenotyping.classifiers.queries import get_active_models
from phenotyping.evaluation.queries import list_suspected_label_errors
from phenotyping.evaluation.results import ModelResults
from tests.support.evaluation import load_noisy_model
from tests.support.files import EVIDENCE_PHRASES, build_labels_csv, build_notes_csv, get_true_labels
from tests.support.rating import decide_next_dispute
from tests.support.studies import create_member, export_rows, import_labels_csv, import_notes_csv, train_models

MISLABELLED_NUMBERS = range(1, 200, 23)


@pytest.fixture
def model(request):
    return load_noisy_model(request, "sparse-logistic")


@pytest.fixture
def suspected_labels(model, operator):
    """The suspected label errors, once the model gives every mislabelled chart a probability of 1%."""
    external_ids = [f"n{number}" for number in MISLABELLED_NUMBERS]
    model.predictions.filter(chart__external_id__in=external_ids).update(probability=0.01)
    return [label for label, _ in list_suspected_label_errors(operator, model)]


def export_alcohol_rows(operator, table):
    return [row for row in export_rows(operator, table) if row["phenotype"] == "Alcohol"]


def export_flagged_chart_ids(operator):
    return {row["chart_id"] for row in export_alcohol_rows(operator, "predictions") if row["positive"] == "1"}


def list_group(page_client, model, group):
    return {
        external_id for _, external_id in page_client.get_page("model-charts", model.pk, group=group).context["page"]
    }


def test_exported_metrics_equal_scikit_learn_on_exported_predictions(model, operator):
    labels = {row["chart_id"]: int(row["label"]) for row in export_alcohol_rows(operator, "labels")}
    predictions = export_alcohol_rows(operator, "predictions")
    test_rows = [row for row in predictions if row["split"] == "test" and row["chart_id"] in labels]
    y_true = [labels[row["chart_id"]] for row in test_rows]
    y_score = [float(row["probability"]) for row in test_rows]
    y_predicted = [int(row["positive"]) for row in test_rows]
    expected = {
        "auroc": metrics.roc_auc_score(y_true, y_score),
        "average_precision": metrics.average_precision_score(y_true, y_score),
        "f1": metrics.f1_score(y_true, y_predicted),
        "brier": metrics.brier_score_loss(y_true, y_score),
    }
    exported = {row["metric"]: float(row["value"]) for row in export_alcohol_rows(operator, "metrics")}
    assert {name: exported[name] for name in expected} == pytest.approx(expected)
    assert exported["f1"] < 1


def test_the_api_keys_of_results_are_stable(model, page_client):
    [results] = page_client.get_page("api-models-results", model.pk).json()
    assert list(results) == ["basis", "threshold", "figures", "cells", "computed_at", "changes_since"]
    assert list(results["cells"]) == ["found", "missed", "mistaken", "cleared"]
    assert (results["cells"]["found"], results["cells"]["missed"]) == (52, 5)
    assert results["cells"]["mistaken"] < results["cells"]["cleared"]
    assert list(results["figures"]) == [
        "auroc",
        "average_precision",
        "f1",
        "macro_f1",
        "sensitivity",
        "specificity",
        "ppv",
        "npv",
        "brier",
    ]
    assert results["figures"]["auroc"].keys() == {"value", "low", "high"}


def test_the_metric_table_does_not_depend_on_the_key_order_of_stored_json(model):
    model.metrics["auroc"] = {"low": 0.1, "high": 0.9, "value": 0.5}  # PostgreSQL returns this order.
    assert ModelResults.load(model).metric_table[:2] == [["metric", "value", "low", "high"], ["auroc", 0.5, 0.1, 0.9]]


@pytest.mark.slow
def test_shuffled_labels_give_chance_performance_and_a_warning(operator, page_client):
    import_notes_csv(operator, build_notes_csv(range(200)))
    permutation = random.Random(0).sample(range(200), 200)
    import_labels_csv(operator, build_labels_csv(range(200), lambda number: get_true_labels(permutation[number])))
    train_models(operator)
    models = get_active_models(operator.study)
    assert len(models) == 2
    for model in models:
        assert model.auroc["low"] < 0.5
        assert "no better than chance" in page_client.get_page("model", model.pk).text


def test_too_few_cases_give_an_explanation_and_no_metrics(trained_operator, page_client):
    page = page_client.post_page("evaluate-model", get_active_models(trained_operator.study).first().pk)
    assert "too few cases among the test charts" in page.text
    assert "Brier" not in page.text


def test_subgroups_partition_the_sample(model, page_client):
    subgroups = page_client.get_page("model", model.pk, by="site").context["subgroups"]
    assert [(subgroup.value, len(subgroup.sample)) for subgroup in subgroups] == [("A", 80), ("B", 80)]


def test_a_cell_of_the_confusion_matrix_links_to_its_charts(model, page_client):
    assert '/charts/?group=missed">5</a>' in page_client.get_page("model", model.pk).text
    expected = {f"n{number}" for number in MISLABELLED_NUMBERS if number % 3 and number % 5 != 4}
    assert list_group(page_client, model, "missed") == expected


def test_a_threshold_reaches_its_target_and_flags_the_previewed_count(model, operator, page_client):
    preview = page_client.get_page("model", model.pk, figure="sensitivity", target=100).context["preview"]
    assert preview["flagged_count"] > preview["current_flagged_count"]
    page_client.post_page("set-threshold", model.pk, figure="sensitivity", target=100)
    model.refresh_from_db()
    assert model.get_metric("sensitivity")["value"] == 1
    assert len(export_flagged_chart_ids(operator)) == preview["flagged_count"]


def test_labels_that_the_model_contradicts_are_suspected(suspected_labels):
    assert {label.chart.external_id for label in suspected_labels} >= {"n1", "n47"}


def test_the_page_and_the_api_list_the_suspected_labels(model, suspected_labels, page_client):
    label = suspected_labels[0]
    assert f"Send to a senior: {label.chart.external_id}" in page_client.get_page("doubted", model.pk).text
    expected = {"label": label.pk, "chart_id": label.chart.external_id, "positive": True, "probability": 0.01}
    assert page_client.get_page("api-models-doubted", model.pk).json()[0] == expected


def test_a_suspected_training_label_can_be_referred_but_a_test_label_cannot(model, suspected_labels, page_client):
    test_label = Label.objects.get(phenotype=model.phenotype, chart__external_id="n139")
    assert test_label.positive
    page_client.post_page("doubted", model.pk, label=[suspected_labels[0].pk, test_label.pk])
    assert list(model.phenotype.disputes.values_list("chart", flat=True)) == [suspected_labels[0].chart_id]


def test_an_adjudicated_label_is_no_longer_suspected(model, suspected_labels, operator, page_client):
    page_client.post_page("doubted", model.pk, label=[suspected_labels[0].pk])
    decide_next_dispute(create_member(operator, "sam", "senior"), suspected_labels[0].answer)
    assert len(list_suspected_label_errors(operator, model)) == len(suspected_labels) - 1


def test_the_page_lists_the_charts_that_only_the_previous_version_flagged(model, operator, page_client):
    previously_flagged = export_flagged_chart_ids(operator)
    new_labels = build_labels_csv(range(200), lambda number: dict.fromkeys(EVIDENCE_PHRASES, number % 4 == 1))
    import_labels_csv(operator, new_labels)
    train_models(operator, "sparse-logistic", phenotypes=[model.phenotype])
    now_flagged = {f"n{number}" for number in range(1, 220, 4)}
    new_model = get_active_models(operator.study).get()
    expected = previously_flagged - now_flagged
    assert list_group(page_client, new_model, "lost") == expected
    assert f"{len(expected)} ceased to be" in page_client.get_page("model", new_model.pk).text
