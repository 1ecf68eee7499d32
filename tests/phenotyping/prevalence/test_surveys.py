"""Prevalence surveys, from the preview to the report."""

import pytest
from django.db.models import F
from django.urls import reverse

from annotations.phenotype_management.actions import retire_phenotype
from annotations.rating import claims
from annotations.rounds.actions import remove_rater, set_round_open
from annotations.rounds.weights import compute_sampling_weights
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.models import Chart, Split
from phenotyping.classifiers.queries import get_active_models
from phenotyping.classifiers.samples import list_scored_labels
from phenotyping.prevalence.actions import create_survey
from phenotyping.prevalence.models import Survey
from phenotyping.prevalence.results import SurveyResults
from phenotyping.prevalence.supplementary_charts import DECOYS_PER_CHART, INTERLEAVING_WINDOW_SIZE
from phenotyping.reports.study_report import StudyReport
from phenotyping.statistics.stratified import AnswerCounts
from phenotyping.statistics.survey import SamplingStatus
from tests.support.evaluation import erase_patient_by_id
from tests.support.files import build_csv, build_labels_csv, build_note_text, build_notes_csv
from tests.support.rating import decide_next_dispute, open_round, rate_all_charts, rate_next_chart, submit_answers
from tests.support.studies import (
    create_member,
    export_rows,
    import_labels_csv,
    import_notes_csv,
    run_queued_jobs,
    train_models,
)

pytestmark = pytest.mark.slow

CHART_COUNT = 90
LABELLED_COUNT = 30
UNLABELLED_COUNT = CHART_COUNT - LABELLED_COUNT
# By note number. Each labelled patient has one chart, and each other patient has two.
PATIENTS = {number: number if number < LABELLED_COUNT else number - number % 2 for number in range(CHART_COUNT)}
# Every third chart has the phrase that the model learns. The unlabelled charts that end in 7 are cases without it.
CASES = {number for number in PATIENTS if number % 3 == 0 or (number >= LABELLED_COUNT and number % 10 == 7)}
ROUND_OPTIONS = {"name": "Count", "ratings_per_chart": 1}


@pytest.fixture
def rater(operator):
    """A rater, in a study with a model for Alcohol."""
    rows = (
        [f"n{number}", f"p{patient}", "test" if patient % 5 == 4 else "train", build_note_text(number)]
        for number, patient in PATIENTS.items()
    )
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "split", "text"], *rows))
    import_labels_csv(operator, build_labels_csv(range(LABELLED_COUNT)))
    train_models(operator, "naive-bayes", phenotypes=[operator.study.phenotypes.first()])
    return create_member(operator, "ann", "rater")


@pytest.fixture
def disputed_round(operator, rater):
    """An open round of five charts, of which one is rated as unsure."""
    round = open_round(operator, rater, ratings_per_chart=1, size=5)
    rate_next_chart(rater, {"Alcohol": "unsure"})
    return round


def get_true_answers(external_id):
    return {"Alcohol": "present"} if int(external_id[1:]) in CASES else None


def open_survey(operator, *raters, size):
    users = [rater.user for rater in raters]
    phenotype = operator.study.phenotypes.first()
    return create_survey(actor=operator, phenotype=phenotype, size=size, raters=users, **ROUND_OPTIONS)


def find_chart_with_undrawn_predecessor(survey):
    """Return a drawn chart whose patient's first chart was not drawn, and so is needed if it is positive."""
    first_rows = {}
    for row in survey.frame.filter(known=False).order_by("pk").select_related("chart"):
        first_row = first_rows.setdefault(row.chart.patient_id, row)
        if row.position is not None and first_row.position is None:
            return row.chart
    pytest.fail("The sample has no such chart.")


def test_a_census_gives_exact_counts_despite_new_notes_and_a_deleted_model(operator, rater):
    flagged = {int(row["chart_id"][1:]) for row in export_rows(operator, "predictions") if row["positive"] == "1"}
    survey = open_survey(operator, rater, size=UNLABELLED_COUNT)
    import_notes_csv(operator, build_notes_csv(range(200, 210)))
    survey.phenotype.trained_models.all().delete()
    rate_all_charts(rater, get_true_answers)

    positive_patients = {PATIENTS[number] for number in CASES}
    missed_patients = positive_patients - {PATIENTS[number] for number in flagged}
    assert len(CASES) > len(positive_patients)
    assert missed_patients
    expected_values = {
        ("chart", "prevalence"): len(CASES) / CHART_COUNT,
        ("chart", "missed"): len(CASES - flagged),
        ("patient", "prevalence"): len(positive_patients) / len(set(PATIENTS.values())),
        ("patient", "missed"): len(missed_patients),
    }
    rows = {(row["unit"], row["measure"]): row for row in export_rows(operator, "prevalence")}
    for key, expected in expected_values.items():
        assert [float(rows[key][column]) for column in ("value", "low", "high")] == pytest.approx([expected] * 3)
    assert {row["complete"] for row in rows.values()} == {"1"}
    assert sum(int(row["known_present"]) for row in export_rows(operator, "strata")) == LABELLED_COUNT // 3


def test_an_erased_patient_leaves_the_estimate(operator, rater):
    survey = open_survey(operator, rater, size=UNLABELLED_COUNT)
    rate_all_charts(rater, get_true_answers)
    run_queued_jobs(operator)
    erase_patient_by_id(operator, "p36")
    assert SurveyResults(survey).by_chart.cases["value"] == len(CASES - {36, 37})


def test_supplementary_charts_complete_the_survey_and_have_no_sampling_weight(operator, rater):
    survey = open_survey(operator, rater, size=30)
    rated_ids = rate_all_charts(rater, lambda _: {"Alcohol": "present"})
    results = SurveyResults(survey)
    assert results.is_complete
    assert results.supplementary_count == len(rated_ids) - 30 > 0

    weights = compute_sampling_weights(operator.study, survey.phenotype)
    supplementary_ids = set(survey.round.items.filter(picked=True).values_list("chart", flat=True))
    assert {chart_id for chart_id, weight in weights.items() if not weight} == supplementary_ids
    assert sum(weights.values()) == pytest.approx(UNLABELLED_COUNT)
    assert len(set(weights.values())) > 2

    test_rows = list_scored_labels(get_active_models(operator.study).get(), Split.TEST)
    test_ids = set(Chart.objects.filter(patient__split=Split.TEST, labels__isnull=False).values_list("pk", flat=True))
    expected_weights = {chart_id: weights.get(chart_id, 1) for chart_id in test_ids - supplementary_ids}
    assert {row.chart_id: row.weight for row in test_rows} == expected_weights


def test_a_supplementary_chart_is_interleaved_with_the_next_unopened_charts(operator, rater):
    survey = open_survey(operator, rater, size=30)
    chart = find_chart_with_undrawn_predecessor(survey)
    for rows in (survey.round.items, survey.frame):
        rows.update(position=F("position") + 1)
        rows.filter(chart=chart).update(position=0)
    rate_next_chart(rater, {"Alcohol": "present"})
    supplementary_item = survey.round.items.get(picked=True)
    assert supplementary_item.chart.patient == chart.patient
    assert supplementary_item.position <= INTERLEAVING_WINDOW_SIZE + 1


def test_a_supplementary_chart_at_the_end_of_the_round_comes_with_decoys(operator, rater):
    survey = open_survey(operator, rater, size=30)
    chart = find_chart_with_undrawn_predecessor(survey)
    rate_all_charts(rater, lambda external_id: {"Alcohol": "unsure"} if external_id == chart.external_id else None)
    decide_next_dispute(create_member(operator, "sam", "senior"), "present")
    assert not SurveyResults(survey).is_complete
    appended_ids = rate_all_charts(rater)
    assert len(appended_ids) == 1 + DECOYS_PER_CHART
    assert Chart.objects.filter(external_id__in=appended_ids, patient=chart.patient).count() == 1
    assert SurveyResults(survey).is_complete


def test_there_is_no_estimate_before_any_chart_is_rated(operator, rater):
    assert SurveyResults(open_survey(operator, rater, size=40)).by_chart.cases["value"] is None


def test_an_unfinished_round_counts_the_reached_charts_and_no_unsettled_chart_as_absent(operator, rater):
    survey = open_survey(operator, rater, size=40)
    claims.defer_worksheet(actor=rater, worksheet=claims.claim_next_worksheet(actor=rater))
    rate_next_chart(rater, {"Alcohol": "unsure"})
    for _ in range(28):
        rate_next_chart(rater)
    expected_counts = AnswerCounts(present=0, absent=28, unsettled=2)
    results = SurveyResults(survey)
    assert results.sampled == expected_counts
    assert (results.unreached_count, results.pending_count, results.is_complete) == (10, 2, False)

    decide_next_dispute(create_member(operator, "sam", "senior"), "undeterminable")
    results = SurveyResults(survey)
    assert (results.sampled, results.pending_count) == (expected_counts, 1)
    assert results.by_chart.cases["high"] >= results.known.present + 2


def test_a_rater_is_not_assigned_a_chart_whose_score_they_have_seen(operator, rater, create_client):
    admin = create_member(operator, "ada", "rater", "admin")
    seen_chart = Chart.objects.get(external_id="n30", patient__split=Split.TRAIN)
    create_client(admin).get(reverse("chart", args=[operator.study.pk, seen_chart.pk]))
    survey = open_survey(operator, rater, admin, size=UNLABELLED_COUNT)
    assert claims.count_ineligible_items(admin.user, survey.round) == 1


def test_the_order_of_the_round_does_not_reveal_the_strata(operator, rater):
    survey = open_survey(operator, rater, size=UNLABELLED_COUNT)
    bands = list(survey.frame.exclude(position=None).order_by("position").values_list("band", flat=True))
    assert bands not in (sorted(bands), sorted(bands, reverse=True))


def test_results_are_withheld_from_an_admin_who_still_rates(operator, rater, create_client):
    admin = create_member(operator, "ada", "rater", "admin")
    client = create_client(admin)
    survey = open_survey(operator, rater, admin, size=UNLABELLED_COUNT)
    urls = [reverse(name, args=[operator.study.pk, survey.pk]) for name in ("survey", "api-surveys-detail")]

    def get_strata_visibility():
        return [*("Not flagged, lowest" in client.get(url).text for url in urls), bool(export_rows(admin, "strata"))]

    submit_answers(admin, claims.claim_next_worksheet(actor=admin))
    assert get_strata_visibility() == [False] * 3
    remove_rater(actor=admin, round=survey.round, user=admin.user)
    assert get_strata_visibility() == [True] * 3


def test_a_survey_cannot_start_while_a_main_round_is_unfinished(operator, rater, disputed_round):
    with pytest.raises(UserError, match="Finish or close"):
        open_survey(operator, rater, size=20)


def test_the_preview_excludes_and_reports_an_unsettled_chart(operator, disputed_round, page_client):
    set_round_open(actor=operator, round=disputed_round, is_open=False)
    phenotype_id = operator.study.phenotypes.first().pk
    assert "1 chart from earlier rounds" in page_client.get_page("preview-survey", phenotype=phenotype_id, size=20).text
    assert "Only 59 charts" in page_client.get_page("preview-survey", phenotype=phenotype_id, size=60).text


def test_a_larger_sample_has_a_narrower_forecast_interval(rater, admin_api):
    small = admin_api.get("surveys/preview/", phenotype="Alcohol", size=15).json()["stratified"]
    large = admin_api.get("surveys/preview/", phenotype="Alcohol", size=50).json()["stratified"]
    assert small["high"] - small["low"] > large["high"] - large["low"]


def test_a_survey_needs_an_active_model(rater, admin_api):
    response = admin_api.post("surveys/", **ROUND_OPTIONS, raters=["ann"], size=12, phenotype="Obesity")
    assert "no active model" in response.text


def test_a_survey_of_charts_only_adds_no_chart_and_is_reported_without_patients(operator, rater, page_client):
    url = reverse("api-surveys-list", args=[operator.study.pk])
    body = {**ROUND_OPTIONS, "raters": ["ann"], "size": 12, "phenotype": "Alcohol", "by_patient": False}
    assert page_client.post(url, body, "application/json").status_code == 201
    assert len(rate_all_charts(rater, get_true_answers)) == 12
    [survey] = page_client.get(url).json()["results"]
    assert survey["results"]["by_chart"]["prevalence"]["value"] > 0.2
    assert survey["results"]["by_patient"]["prevalence"]["value"] is None
    assert survey["results"]["methods"] in page_client.get_page("report").text
    assert "not set to count patients" in page_client.get_page("survey", survey["id"]).text


def test_the_api_keys_of_a_survey_are_stable(operator, rater, admin_api):
    results = admin_api.get(f"surveys/{open_survey(operator, rater, size=12).pk}/").json()["results"]
    assert " ".join(results) == "complete by_chart by_patient strata methods"
    assert " ".join(results["by_chart"]) == "total flagged prevalence cases missed"
    assert " ".join(results["strata"][0]) == "title flagged lowest_score highest_score pool drawn sampled known cases"
    assert " ".join(results["strata"][0]["known"]) == "present absent unsettled"


def test_charts_of_earlier_rounds_are_known_to_a_new_survey(operator, rater, disputed_round, page_client):
    set_round_open(actor=operator, round=disputed_round, is_open=False)
    phenotype = open_survey(operator, rater, size=12).phenotype
    rated_count = len(rate_all_charts(rater))
    page_client.post_page("new-survey", **ROUND_OPTIONS, size=12, raters=[rater.user.pk], phenotype=phenotype.pk)
    charts = SurveyResults(Survey.objects.latest("pk")).estimator.charts
    assert rated_count == 12
    assert sum(chart.status == SamplingStatus.KNOWN for chart in charts) == LABELLED_COUNT + 1 + rated_count


def test_the_report_omits_the_prevalence_of_a_retired_phenotype(operator, rater):
    survey = open_survey(operator, rater, size=20)
    set_round_open(actor=operator, round=survey.round, is_open=False)
    assert len(StudyReport(operator.study).prevalences) == 1
    retire_phenotype(actor=operator, phenotype=survey.phenotype)
    assert StudyReport(operator.study).prevalences == []


def test_the_phenotype_of_an_unfinished_survey_cannot_be_retired(operator, rater):
    survey = open_survey(operator, rater, size=20)
    with pytest.raises(ConflictError, match="is estimating"):
        retire_phenotype(actor=operator, phenotype=survey.phenotype)
