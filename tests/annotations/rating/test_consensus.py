"""Deriving labels and disputes from ratings."""

import pytest

from annotations.adjudication.actions import claim_disputes
from annotations.adjudication.queries import list_anonymised_ratings
from annotations.phenotype_management.actions import restore_phenotype, retire_phenotype
from annotations.rating import claims
from annotations.rating.queries import get_counted_ratings
from tests.annotations.helpers import ALCOHOL_PRESENT
from tests.support.files import build_csv
from tests.support.rating import (
    decide_next_dispute,
    list_disputes,
    list_labels,
    open_round,
    rate_all_charts,
    rate_next_chart,
    submit_answers,
)
from tests.support.studies import import_labels_csv


@pytest.fixture
def worksheet(team):
    open_round(team.operator, team.ann, team.bob, size=1, seed=1)
    return claims.claim_next_worksheet(actor=team.ann)


@pytest.mark.parametrize(
    ("second_answers", "fields", "expected_causes"),
    [
        ({}, {}, ["The raters disagree"]),
        ({"Alcohol": "unsure"}, {}, ["A rater was unsure"]),
        ({}, {"unusable": True}, ["A rater flagged the chart as unusable"] * 2),
    ],
)
def test_disagreement_or_uncertainty_creates_a_dispute_and_no_label(
    team, worksheet, second_answers, fields, expected_causes
):
    submit_answers(team.ann, worksheet, ALCOHOL_PRESENT)
    rate_next_chart(team.bob, second_answers, **fields)
    assert [cause for _, cause in list_disputes(team.operator)] == expected_causes
    assert len(list_labels(team.operator)) == 2 - len(expected_causes)


def test_import_does_not_override_an_adjudication(team, disputed_worksheet):
    decide_next_dispute(team.sam, "present")
    chart_id = disputed_worksheet.item.chart.external_id
    import_labels_csv(team.operator, build_csv(["note_id", "Alcohol"], [chart_id, 0]))
    assert ("Alcohol", True, "adjudication") in list_labels(team.operator)


def test_agreement_after_an_adjudication_creates_a_dispute(team, disputed_worksheet):
    decide_next_dispute(team.sam, "present")
    submit_answers(team.ann, disputed_worksheet)
    assert list_disputes(team.operator) == [("Alcohol", "A rating changed after a senior had decided")]


def test_question_that_is_asked_twice_counts_each_rater_once(team):
    open_round(team.operator, team.ann, team.bob, size=1)
    rate_next_chart(team.ann, ALCOHOL_PRESENT)
    retire_phenotype(actor=team.operator, phenotype=team.alcohol)
    rate_next_chart(team.bob)
    restore_phenotype(actor=team.operator, phenotype=team.alcohol)
    rate_next_chart(team.bob)
    rate_next_chart(team.ann, ALCOHOL_PRESENT)
    [dispute] = claim_disputes(actor=team.sam)
    assert sorted(anonymised.rating.answer for anonymised in list_anonymised_ratings(dispute)) == ["absent", "present"]


def test_pilot_round_has_no_test_charts_and_creates_no_labels(team):
    open_round(team.operator, team.ann, team.bob, purpose="pilot")
    assert {"n4", "n9"}.isdisjoint(rate_all_charts(team.ann) + rate_all_charts(team.bob))
    assert (list_labels(team.operator), get_counted_ratings(team.operator.study).count()) == ([], 0)
