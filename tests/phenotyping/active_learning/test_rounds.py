"""Active learning rounds, and the use of their picked charts."""

import pytest
from django.urls import reverse

from annotations.phenotype_management.actions import create_phenotype
from annotations.rating.claims import claim_next_worksheet
from annotations.rounds.weights import compute_sampling_weights
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart, Split
from phenotyping.active_learning.actions import create_active_learning_round, request_picking
from phenotyping.active_learning.picked_items import get_replaceable_items
from phenotyping.classifiers.models import TrainedModel
from phenotyping.concepts.vocabularies import store_vocabulary
from phenotyping.engine.concepts.vocabulary import Concept, Vocabulary
from phenotyping.evaluation.results import ModelResults
from phenotyping.training.thresholds import find_target_threshold
from tests.support.files import build_labels_csv, build_notes_csv, get_true_labels
from tests.support.rating import rate_all_charts, submit_answers
from tests.support.studies import create_member, import_labels_csv, import_notes_csv, run_queued_jobs, train_models

pytestmark = pytest.mark.slow

ROUND_OPTIONS = {"name": "Active", "ratings_per_chart": 1}


@pytest.fixture
def rater(operator):
    """A rater in a study of 150 unlabelled charts, whose only phenotype has a keyword."""
    import_notes_csv(operator, build_notes_csv(range(150)))
    create_phenotype(actor=operator, name="Alcohol", keywords=["vodka"])
    run_queued_jobs(operator)
    return create_member(operator, "ann", "rater")


def is_positive(external_id):
    return get_true_labels(int(external_id[1:]))["Alcohol"]


def get_true_answers(external_id):
    return {"Alcohol": "present"} if is_positive(external_id) else None


def list_external_ids(items):
    return list(items.order_by("position").values_list("chart__external_id", flat=True))


def open_active_round(operator, rater, *, size):
    return create_active_learning_round(actor=operator, raters=[rater.user], size=size, **ROUND_OPTIONS).round


def test_a_new_round_picks_likely_cases_without_any_label(operator, rater):
    round = open_active_round(operator, rater, size=45)
    [job] = run_queued_jobs(operator)
    assert job.report[1].startswith("By an unvalidated model")
    assert all(map(is_positive, list_external_ids(get_replaceable_items(round))))


def test_a_new_round_picks_by_a_synonym_that_no_keyword_matches(operator):
    import_notes_csv(operator, build_notes_csv(range(150)))
    store_vocabulary(operator.study, Vocabulary([(Concept("C1", "Alcohol"), ["alcohol", "vodka"])]), "Drinks")
    create_phenotype(actor=operator, name="Alcohol")
    round = open_active_round(operator, create_member(operator, "ann", "rater"), size=30)
    run_queued_jobs(operator)
    assert all(map(is_positive, list_external_ids(get_replaceable_items(round))))


def test_picking_keeps_the_chart_that_a_rater_has_opened(operator, rater):
    open_active_round(operator, rater, size=45)
    worksheet = claim_next_worksheet(actor=rater)
    run_queued_jobs(operator)
    assert claim_next_worksheet(actor=rater) == worksheet


def test_test_charts_are_spread_through_the_round(operator, rater):
    round = open_active_round(operator, rater, size=45)
    run_queued_jobs(operator)
    positions = round.items.filter(chart__patient__split=Split.TEST).values_list("position", flat=True)
    assert min(positions) < 15 < 30 < max(positions)


def test_each_batch_retrains_a_temporary_model_and_replaces_only_picked_training_charts(operator, rater):
    round = open_active_round(operator, rater, size=45)
    random_ids = list_external_ids(round.items.filter(picked=False))
    run_queued_jobs(operator)
    jobs = []
    while worksheet := claim_next_worksheet(actor=rater):
        submit_answers(rater, worksheet, get_true_answers(worksheet.item.chart.external_id))
        jobs += run_queued_jobs(operator)
    assert [job.state for job in jobs] == ["done", "done"]
    assert jobs[-1].report[1] == "By a model of the labels so far: Alcohol."
    assert not TrainedModel.objects.exists()
    assert len(set(list_external_ids(round.items))) == 45
    assert list_external_ids(round.items.filter(picked=False)) == random_ids
    assert set(round.items.filter(picked=True).values_list("chart__patient__split", flat=True)) == {Split.TRAIN}


def test_picked_labels_are_trained_on_and_disclosed_but_set_no_threshold_target(operator, rater, page_client):
    round = open_active_round(operator, rater, size=70)
    run_queued_jobs(operator)
    rate_all_charts(rater, get_true_answers)
    assert operator.study.jobs.filter(kind="pick", state="queued").count() == 1
    operator.study.jobs.filter(state="queued").delete()
    assert train_models(operator, "naive-bayes").state == "done"

    model = TrainedModel.objects.get()
    picked_ids = list(round.items.filter(picked=True).values_list("chart", flat=True))
    assert compute_sampling_weights(operator.study) == dict.fromkeys(picked_ids, 0)
    assert model.positives + model.negatives == round.items.filter(chart__patient__split=Split.TRAIN).count()
    assert ModelResults.load(model).picked_count == len(picked_ids)
    assert "were picked for training" in page_client.get_page("model", model.pk).text
    assert f"picked {len(picked_ids)} more by active learning" in page_client.get_page("report").text
    with pytest.raises(UserError, match="drawn at random"):
        find_target_threshold(model, "sensitivity", 0.9)


def test_a_fully_rated_round_cannot_pick_again(operator, rater):
    round = open_active_round(operator, rater, size=5)
    rate_all_charts(rater)
    with pytest.raises(UserError, match="Nothing is left"):
        request_picking(actor=operator, active_round=round.active_learning)


def test_picked_charts_are_excluded_from_calibration_and_metrics_once_random_charts_suffice(operator, rater):
    import_labels_csv(operator, build_labels_csv(range(90)))
    round = open_active_round(operator, rater, size=20)
    rate_all_charts(rater, lambda _: {"Alcohol": "present"})
    train_models(operator, "naive-bayes", phenotypes=[operator.study.phenotypes.first()])
    results = ModelResults.load(TrainedModel.objects.get())
    picked_count = round.items.filter(picked=True).count()
    assert picked_count > 10
    assert results.picked_count == 0
    assert len(results.sample) == results.model.positives + results.model.negatives - picked_count
    assert results.sample.probabilities.mean() == pytest.approx(results.sample.labels.mean(), abs=0.02)


def test_a_chart_whose_model_output_a_rater_has_seen_is_never_picked(trained_operator, create_client):
    rater = create_member(trained_operator, "ada", "rater", "reviewer")
    client = create_client(rater)
    unseen_ids = {"n61", "n62", "n63", "n65", "n66"}
    seen_ids = {f"n{number}" for number in range(60, 80)} - unseen_ids
    for chart in Chart.objects.filter(external_id__in=seen_ids):
        client.get(reverse("chart", args=[trained_operator.study.pk, chart.pk]))
    round = open_active_round(trained_operator, rater, size=4)
    assert {job.state for job in run_queued_jobs(trained_operator)} == {"done"}
    assert set() < set(list_external_ids(get_replaceable_items(round))) <= unseen_ids


def test_the_page_opens_a_round_that_is_never_assisted(operator, rater, page_client):
    phenotype_ids = [operator.study.phenotypes.get().pk]
    options = {"size": 10, "raters": [rater.user.pk], "phenotypes": phenotype_ids, "assisted": True}
    page_client.post_page("new-active-round", **ROUND_OPTIONS, **options)
    run_queued_jobs(operator)
    assert "By an unvalidated model" in page_client.get_page("rounds").text
    assert list(operator.study.rounds.values_list("assisted", "selection")) == [(False, "active")]


def test_the_api_opens_a_round_for_all_phenotypes_by_default(operator, rater, admin_api):
    assert admin_api.post("steerings/", **ROUND_OPTIONS, size=10, raters=["ann"]).json()["phenotypes"] == ["Alcohol"]
    assert list(operator.study.rounds.values_list("assisted", "selection")) == [(False, "active")]


def test_the_api_rejects_a_size_above_the_number_of_unassigned_charts(operator, rater, admin_api):
    open_active_round(operator, rater, size=20)
    assert "Only 130 charts" in admin_api.post("steerings/", **ROUND_OPTIONS, size=131, raters=["ann"]).text


def test_two_rounds_never_pick_the_same_chart(operator, rater, page_client):
    for _ in range(2):
        open_active_round(operator, rater, size=10)
    run_queued_jobs(operator)
    assert page_client.get_page("rounds").text.count("By an unvalidated model") == 2
    assert Chart.objects.filter(items__isnull=False).distinct().count() == 20
