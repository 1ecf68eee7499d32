"""Enriched samples and their weights."""

from collections import Counter

import pytest

from annotations.phenotype_management.actions import create_phenotype
from annotations.rounds.actions import set_round_open
from annotations.rounds.models import RoundItem
from annotations.rounds.sampling import ChartSample, Enrichment
from annotations.rounds.weights import compute_sampling_weights
from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Chart
from chartreview.records.models import Encounter
from phenotyping.classifiers.queries import get_active_models
from tests.support.files import build_csv
from tests.support.rating import open_round, rate_all_charts, rate_next_chart
from tests.support.records import import_records_csv
from tests.support.studies import create_member, export_rows, import_notes_csv, train_models

CODE_CONDITIONS = [{"test": "code", "values": ["F11"]}]


@pytest.fixture
def rater(operator):
    """Of 600 encounters, the first 60 have the code. Those are mostly young men."""
    set_chart_unit(actor=operator, unit="encounter")
    notes = (
        [number, number, number, f"note{number} " + ("suspicious" if number < 60 or number % 10 == 0 else "plain")]
        for number in range(600)
    )
    import_notes_csv(operator, build_csv(["note_id", "encounter_id", "patient_id", "text"], *notes))
    roster = (
        [number, number, 25 if number < 50 or number % 3 == 0 else 75, "M" if number < 50 or number % 2 else "F"]
        for number in range(600)
    )
    import_records_csv(operator, "encounters", ["encounter_id", "patient_id", "age", "sex"], *roster)
    import_records_csv(operator, "codes", ["encounter_id", "code"], *([number, "F11.20"] for number in range(60)))
    create_phenotype(actor=operator, name="Misuse")
    return create_member(operator, "ann", "rater")


def list_chart_numbers(round):
    return [int(external_id) for external_id in round.items.values_list("chart__external_id", flat=True)]


def finish_open_rounds():
    """Mark every item of the open rounds as rated. Weights depend only on that, and real ratings are slow."""
    RoundItem.objects.filter(round__open=True).update(remaining=0)


def round_weight(weight):
    return round(weight, 6)


def test_enrichment_is_stored_under_fixed_keys(operator, rater):
    enrichment = Enrichment(CODE_CONDITIONS, rule_fraction=0.25, match_controls=True)
    open_round(operator, rater, ratings_per_chart=1, size=20, enrichment=enrichment)
    assert operator.study.rounds.get().enrichment == {"conditions": CODE_CONDITIONS, "share": 0.25, "matched": True}


@pytest.mark.slow
def test_enriched_round_oversamples_and_its_weights_sum_to_the_study_size(operator, rater):
    round = open_round(operator, rater, ratings_per_chart=1, size=60, enrichment=Enrichment(CODE_CONDITIONS))
    assert Counter(number < 60 for number in list_chart_numbers(round)) == {True: 30, False: 30}
    rate_all_charts(rater)
    assert Counter(round_weight(weight) for weight in compute_sampling_weights(operator.study).values()) == {
        2: 30,
        18: 30,
    }


@pytest.mark.slow
def test_second_round_raises_the_inclusion_probability_of_every_chart(operator, rater):
    open_round(operator, rater, ratings_per_chart=1, size=60, enrichment=Enrichment(CODE_CONDITIONS))
    open_round(operator, rater, ratings_per_chart=1, size=108)
    finish_open_rounds()
    probabilities = {round_weight(1 / weight) for weight in compute_sampling_weights(operator.study).values()}
    assert probabilities == {round_weight(1 - (1 - probability) * (1 - 108 / 540)) for probability in (1 / 2, 1 / 18)}


@pytest.mark.slow
def test_chart_imported_after_a_round_has_zero_inclusion_probability_in_it(operator, rater):
    open_round(operator, rater, ratings_per_chart=1, size=60, enrichment=Enrichment(CODE_CONDITIONS))
    import_notes_csv(operator, build_csv(["note_id", "encounter_id", "patient_id", "text"], [600, 600, 600, "late"]))
    late_chart_id = Chart.objects.get(external_id="600").pk
    open_round(
        operator,
        rater,
        ratings_per_chart=1,
        sample=ChartSample(chart_ids=[late_chart_id], inclusion_probabilities={None: 0.25}),
    )
    finish_open_rounds()
    assert compute_sampling_weights(operator.study)[late_chart_id] == 4


@pytest.mark.slow
def test_matched_controls_have_the_sex_and_age_distribution_of_the_cases(operator, rater):
    round = open_round(
        operator, rater, ratings_per_chart=1, size=120, enrichment=Enrichment(CODE_CONDITIONS, match_controls=True)
    )
    finish_open_rounds()
    controls = Encounter.objects.filter(
        external_id__in=[number for number in list_chart_numbers(round) if number >= 60]
    )
    cases = Encounter.objects.filter(external_id__in=range(60))
    assert Counter(controls.values_list("sex", "age")) == Counter(cases.values_list("sex", "age"))
    assert sum(compute_sampling_weights(operator.study).values()) == pytest.approx(600)


@pytest.mark.slow
def test_enriched_sample_does_not_bias_the_metrics(operator, rater):
    """The word marks all 60 cases and 54 other charts, so its true PPV is 0.53. In the sample it is nearer 0.8."""
    open_round(
        operator, rater, ratings_per_chart=1, size=200, enrichment=Enrichment(CODE_CONDITIONS, rule_fraction=0.3)
    )
    rate_all_charts(rater, lambda chart_id: {"Misuse": "present"} if int(chart_id) < 60 else None)
    train_models(operator, "sparse-logistic")
    model = get_active_models(operator.study).get()
    assert model.get_metric("ppv")["value"] == pytest.approx(0.53, abs=0.13)
    assert model.predictions.get(chart__external_id="590").probability == pytest.approx(0.53, abs=0.15)
    assert {row["weighted"] for row in export_rows(operator, "metrics")} == {"1"}


@pytest.mark.slow
def test_round_that_was_closed_early_is_weighted_by_its_rated_fraction(operator, rater):
    first_round = open_round(operator, rater, ratings_per_chart=1)
    for _ in range(6):
        rate_next_chart(rater)
    set_round_open(actor=operator, round=first_round, is_open=False)
    open_round(operator, rater, ratings_per_chart=1, size=60, enrichment=Enrichment(CODE_CONDITIONS))
    finish_open_rounds()
    assert sum(compute_sampling_weights(operator.study).values()) == pytest.approx(600, rel=0.03)
