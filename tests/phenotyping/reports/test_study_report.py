"""The study report describes the models, thresholds and definitions that are in use."""

import re
from base64 import b64decode
from xml.etree import ElementTree

import pytest
from django.urls import reverse

from annotations.phenotype_management.actions import retire_phenotype
from phenotyping.classifiers.models import TrainedModel
from phenotyping.evaluation.actions import set_threshold_target
from phenotyping.reports.methods import describe_study_methods
from phenotyping.reports.study_report import StudyReport
from phenotyping.training.models import TrainingConfiguration
from tests.support.cohorts import change_meaning
from tests.support.evaluation import erase_patient_by_id
from tests.support.files import build_csv
from tests.support.studies import export_rows, import_labels_csv, train_models

UNTESTED_NOTICE = "has not been evaluated on the test charts with the threshold and definition now in use"


def get_section(operator):
    return StudyReport(operator.study).sections[0]


def get_methods(operator):
    return describe_study_methods(StudyReport(operator.study))


def require_full_sensitivity(operator, model):
    set_threshold_target(actor=operator, model=model, metric="sensitivity", target=1)


def test_the_download_has_totals_but_no_note_text_id_or_username(model, page_client):
    page_client.post_page("evaluate-model", model.pk)
    response = page_client.get_page("report", download=1)
    words = re.findall(r"\w+", re.sub(r'href="data:[^"]*"', "", response.text))
    assert "attachment" in response["Content-Disposition"]
    assert "160 labelled charts" in response.text
    assert not {"vodka", "n3", "p3", "ada"} & set(words)


def test_each_plot_is_a_standalone_svg_file(model, page_client):
    encoded_plots = re.findall(r'data:image/svg\+xml;base64,([^"]+)', page_client.get_page("report", download=1).text)
    titles = [ElementTree.fromstring(b64decode(plot)).get("aria-label") for plot in encoded_plots]
    assert titles == ["ROC curve", "Precision and recall", "Calibration"]


def test_it_has_the_test_metrics_of_the_model_and_threshold_in_use(evaluation, page_client):
    report = page_client.get_page("report", download=1).text
    assert "On 40 test charts" in report
    assert UNTESTED_NOTICE not in report
    assert "earlier state" not in report


def test_it_omits_the_test_metrics_of_an_earlier_threshold(model, evaluation, operator, page_client):
    require_full_sensitivity(operator, model)
    report = page_client.get_page("report", download=1).text
    assert "On 40 test charts" not in report
    assert UNTESTED_NOTICE in report
    assert "The threshold has changed" in report


def test_exporting_metrics_evaluates_at_the_current_threshold(model, evaluation, operator):
    require_full_sensitivity(operator, model)
    assert {float(row["threshold"]) for row in export_rows(operator, "metrics")} == {model.threshold}
    assert get_section(operator).current_evaluation.threshold == model.threshold != evaluation.threshold


@pytest.mark.parametrize("entry_point", ["page", "api"])
def test_removing_the_target_restores_the_default_threshold_and_its_evaluation(
    model, evaluation, operator, page_client, entry_point
):
    require_full_sensitivity(operator, model)
    assert "Alcohol was set for a sensitivity of at least 100%" in get_methods(operator)
    if entry_point == "page":
        page_client.post_page("set-threshold", model.pk, clear="yes")
    else:
        assert (
            page_client.delete(reverse("api-models-threshold", args=[operator.study.pk, model.pk])).status_code == 200
        )
    assert get_section(operator).current_evaluation == evaluation
    assert TrainingConfiguration.objects.get().target_value is None
    assert "was set for" not in get_methods(operator)


def test_it_does_not_attribute_an_evaluation_to_a_later_model(model, evaluation, operator):
    train_models(operator, "naive-bayes", phenotypes=[model.phenotype])
    section = get_section(operator)
    assert (section.model.version, section.current_evaluation, section.evaluation_count) == (2, None, 1)
    assert "For Alcohol, the model, threshold and definition now in use have not been tested." in get_methods(operator)


def test_an_evaluation_is_still_counted_after_its_model_is_erased(model, evaluation, operator, page_client):
    erase_patient_by_id(operator, "p0")
    assert not TrainedModel.objects.filter(pk=model.pk).exists()
    assert "looked at up to 1 time" in get_methods(operator)
    train_models(operator, "logistic", phenotypes=[model.phenotype])
    summary = page_client.get_page("api-reports-summary").json()
    [record] = summary["evaluations"]
    assert (record["model_version"], record["threshold"], record["state"]) == (1, model.threshold, "model_deleted")
    assert "looked at up to 1 time" in summary["methods"]
    assert "The model has been deleted" in page_client.get_page("report").text


def test_it_counts_the_labels_that_were_changed_and_added_since_the_metrics(evaluation, operator):
    rows = [["n4", 1], ["n9", 0], ["n204", 1], ["n0", 0], ["n200", 0]]
    import_labels_csv(operator, build_csv(["note_id", "Alcohol"], *rows))
    assert [results.changes_since for results in get_section(operator).results] == [
        ["They rest on 1 label since changed or withdrawn.", "They leave out 1 training label settled since."],
        ["They rest on 2 labels since changed or withdrawn.", "They leave out 1 test label settled since."],
    ]
    assert "the test data have changed since" in get_methods(operator)


def test_it_marks_the_metrics_of_an_earlier_meaning(evaluation, operator, page_client):
    change_meaning(operator)
    report = page_client.get_page("report").text
    assert "On 40 test charts" not in report
    assert "labels for version 1 of the definition, whose meaning has since changed" in report
    assert "The model for Alcohol was made for an earlier meaning" in report


def test_it_names_a_retired_phenotype_with_its_evaluations_and_otherwise_omits_it(model, evaluation, operator):
    retire_phenotype(actor=operator, phenotype=model.phenotype)
    assert StudyReport(operator.study).models == []
    assert export_rows(operator, "metrics") == []
    assert "import (200)" in get_methods(operator)
    assert "Alcohol was retired after 1 evaluation on the test charts" in get_methods(operator)


def test_the_api_keys_of_the_chart_flow_are_stable(model, page_client):
    assert page_client.get_page("api-reports-summary").json()["flow"] == {
        "Notes imported": 220,
        "Patients with notes": 220,
        "Charts": 220,
        "Encounters without notes, which are in no figure": 0,
        "Charts drawn for main rounds": 0,
        "Charts rated": 0,
        "Charts flagged as unusable by a rater": 0,
        "Disputes still open": 0,
        "Questions excluded as undeterminable": 0,
        "Labelled charts in the training share": 160,
        "Labelled charts in the test share": 40,
    }
