"""Models that have too few labels to be cross-validated: they rank the charts, and decide nothing."""

import re

import pytest

from annotations.labels.models import Label
from annotations.phenotype_management.actions import create_phenotype, update_phenotype
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart
from phenotyping.classifiers.queries import get_active_models
from phenotyping.classifiers.ranks import compute_ranks
from phenotyping.cohorts.answers import resolve_answers
from phenotyping.cohorts.criteria import CohortCriteria, PhenotypeCondition
from phenotyping.cohorts.selection import ChartSelection
from phenotyping.concepts.vocabularies import store_vocabulary
from phenotyping.engine.concepts.vocabulary import Concept, Vocabulary
from phenotyping.erasure.actions import erase_patient
from phenotyping.prevalence.sampling_frame import SamplingFrame
from phenotyping.reports.study_report import StudyReport
from phenotyping.training.actions import request_activation
from phenotyping.training.derived_terms import list_term_rows
from phenotyping.training.models import DerivedTermList
from phenotyping.training.tasks import hints
from tests.support.files import build_csv, build_notes_csv, get_true_labels
from tests.support.rating import open_round
from tests.support.studies import (
    create_member,
    export_rows,
    import_labels_csv,
    import_notes_csv,
    run_queued_jobs,
    train_models,
)

pytestmark = pytest.mark.slow

CHART_COUNT = 60
POSITIVE_IDS = {f"n{number}" for number in range(CHART_COUNT) if get_true_labels(number)["Alcohol"]}


@pytest.fixture
def model(operator):
    """The active model of Alcohol, which has no label and no keyword. The vocabulary has the synonym "vodka"."""
    import_notes_csv(operator, build_notes_csv(range(CHART_COUNT)))
    store_vocabulary(operator.study, Vocabulary([(Concept("C1", "Alcohol"), ["alcohol", "vodka"])]), "Drinks")
    create_phenotype(actor=operator, name="Alcohol")
    return retrain(operator)


def retrain(operator):
    job = train_models(operator)
    assert job.state == "done", job.error
    return get_active_models(operator.study).get()


def import_true_labels(operator, count):
    rows = ([f"n{number}", int(get_true_labels(number)["Alcohol"])] for number in range(count))
    import_labels_csv(operator, build_csv(["note_id", "Alcohol"], *rows))


def select_charts(operator, model, status):
    criteria = CohortCriteria(phenotypes=(PhenotypeCondition(model.phenotype_id, status),))
    return {chart.external_id for chart in ChartSelection(operator, criteria).charts}


def test_without_labels_the_export_ranks_the_cases_first_and_flags_none(operator, model):
    rows = sorted(export_rows(operator, "predictions"), key=lambda row: -float(row["probability"]))
    assert {row["chart_id"] for row in rows[: len(POSITIVE_IDS)]} == POSITIVE_IDS
    assert {(row["positive"], row["validated"]) for row in rows} == {("0", "0")}


def test_it_decides_nothing_in_a_cohort_the_dataset_or_a_report(operator, model):
    model.predictions.update(probability=0.99)
    import_labels_csv(operator, build_csv(["note_id", "Alcohol"], ["n0", 1], ["n1", 0], ["n9", 1]))
    assert select_charts(operator, model, "present") == {"n0", "n9"}
    assert select_charts(operator, model, "absent") == {"n1"}
    chart = Chart.objects.get(external_id="n3")
    assert resolve_answers(operator.study, [chart.pk], [model.phenotype])[chart.pk, model.phenotype_id].present is None
    assert not [name for name in export_rows(operator, "dataset")[0] if re.search("flagged|probability", name)]
    assert export_rows(operator, "metrics") == []
    assert StudyReport(operator.study).sections[0].model is None
    for status in ("flagged", "unflagged", "probability"):
        with pytest.raises(UserError, match="unvalidated"):
            select_charts(operator, model, status)
    with pytest.raises(UserError, match="unvalidated"):
        SamplingFrame.load(model.phenotype)


def test_the_api_flags_nothing_and_rejects_what_needs_a_threshold(operator, model, admin_api):
    model.predictions.update(probability=0.99)
    import_true_labels(operator, 30)
    assert admin_api.get_results("predictions/", positive="true") == []
    [prediction] = admin_api.get_results("charts/", chart_id="n0")[0]["predictions"]
    assert (prediction["positive"], prediction["not_validated"]) == (False, True)
    assert admin_api.get(f"models/{model.pk}/doubted/").json() == []
    for action, body in {"bundle": {}, "evaluate": {}, "threshold": {"figure": "ppv", "target": 0.9}}.items():
        assert "too few labels" in admin_api.post(f"models/{model.pk}/{action}/", **body).text


def test_the_pages_show_a_rank_and_no_probability(model, page_client):
    model.predictions.update(probability=0.77)
    chart = Chart.objects.get(external_id="n0")
    pages = {
        "home": page_client.get_page("home"),
        "models": page_client.get_page("models"),
        "model": page_client.get_page("model", model.pk),
        "charts": page_client.get_page("charts", phenotype=model.phenotype_id, show="flagged", low=90),
        "chart": page_client.get_page("chart", chart.pk),
    }
    for name, page in pages.items():
        assert "Unvalidated" in page.text, name
        assert not re.search(r'77%|"0\.77|> flagged|>Flagged<', page.text), name
    assert "Rank 1<" in pages["chart"].text
    assert [row.rank for row in pages["charts"].context["rows"]] == [1] * 50


def test_a_chart_without_evidence_does_not_show_the_rank_that_it_shares(model, page_client):
    page = page_client.get_page("chart", Chart.objects.get(external_id="n2").pk)
    assert '<span class="rank">No evidence<' in page.text


def test_its_other_pages_open_without_any_label(operator, model, page_client, admin_api):
    admin_api.post(f"models/{model.pk}/learned/")
    assert {job.state for job in run_queued_jobs(operator)} == {"done"}
    for name in ("learned", "model-corrections", "doubted", "learning-curve", "model-charts"):
        assert page_client.get_page(name, model.pk).status_code == 200, name
    for name in ("report", "cohorts", "new-survey", "phrase-studies"):
        assert page_client.get_page(name).status_code == 200, name
    assert admin_api.get(f"models/{model.pk}/results/").status_code == 200


def test_a_comparison_skips_a_phenotype_that_cannot_be_cross_validated(operator, model):
    import_true_labels(operator, 2)
    assert "Alcohol was skipped" in train_models(operator, compare=True).error


def test_ranks_are_shared_by_ties_and_do_not_count_blinded_charts(operator, model):
    model.predictions.update(probability=0.1)
    for external_id, score in {"n0": 0.9, "n1": 0.8, "n2": 0.8, "n3": 0.5}.items():
        model.predictions.filter(chart__external_id=external_id).update(probability=score)
    assert compute_ranks(operator, model, [0.1, 0.8, 0.85]) == {0.85: 2, 0.8: 2, 0.1: 5}
    rater = create_member(operator, "ann", "rater", "reviewer")
    round = open_round(operator, rater, size=1, ratings_per_chart=1)
    model.predictions.filter(chart=round.items.get().chart).update(probability=1)
    assert (compute_ranks(operator, model, [0.95]), compute_ranks(rater, model, [0.95])) == ({0.95: 2}, {0.95: 1})


def test_each_training_replaces_it_until_one_is_validated(operator, model):
    import_true_labels(operator, 2)
    refined = retrain(operator)
    assert (refined.version, refined.ranks_only, refined.positives) == (2, True, 1)
    import_true_labels(operator, 9)
    validated = retrain(operator)
    assert (validated.version, validated.ranks_only) == (3, False)


def test_it_replaces_a_validated_model_only_after_a_change_of_meaning(operator, model):
    import_true_labels(operator, 30)
    validated = retrain(operator)
    with pytest.raises(UserError, match="cannot replace"):
        request_activation(actor=operator, model=model)
    Label.objects.update(current=False)
    assert retrain(operator) == validated
    phenotype = validated.phenotype
    scale = phenotype.definition.scale
    update_phenotype(
        actor=operator, phenotype=phenotype, name="Alcohol", text="New", keywords=[], scale=scale, new_meaning=True
    )
    replacement = retrain(operator)
    assert (replacement.ranks_only, replacement.is_outdated) == (True, False)


def test_an_erasure_deletes_the_model_and_its_terms_and_trains_another(operator, model):
    term_list = DerivedTermList.objects.get()
    run_queued_jobs(operator)
    erase_patient(actor=operator, patient=operator.study.patients.get(external_id="p0"))
    run_queued_jobs(operator)
    assert not DerivedTermList.objects.filter(vectors=term_list.vectors_id).exists()
    run_queued_jobs(operator)
    assert [(other.version, other.active) for other in model.phenotype.trained_models.all()] == [(2, True)]


def test_a_retrain_loads_the_vocabulary_only_if_the_phenotype_has_changed(operator, model, monkeypatch):
    studies = []
    monkeypatch.setattr(hints, "load_term_vocabulary", studies.append)
    retrain(operator)
    assert studies == []
    operator.study.phenotypes.update(keywords=["drinks"])
    retrain(operator)
    assert studies == [operator.study]


def test_removed_terms_stop_being_evidence_until_they_are_restored(operator, model, page_client, admin_api):
    texts = [row.text for row in list_term_rows(model.phenotype)]
    assert "vodka" in texts
    page = page_client.post_page("edit-derived-terms", model.phenotype_id, term=texts)
    assert "Removed terms" in page.text
    retrain(operator)
    assert export_rows(operator, "highlights") == []
    terms = admin_api.post("terms/", phenotype="Alcohol", terms=["vodka"], removed=False).json()
    assert [term["text"] for term in terms if not term["removed"]] == ["vodka"]
    retrain(operator)
    assert {row["chart_id"] for row in export_rows(operator, "highlights")} == POSITIVE_IDS
    assert admin_api.post("terms/", phenotype="Alcohol", terms=["unknown"], removed=True).status_code == 409
