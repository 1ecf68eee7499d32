"""Claiming and deciding disputes."""

import re

import pytest

from annotations.adjudication.actions import claim_disputes, decide_disputes
from annotations.adjudication.queries import get_available_disputes, list_anonymised_ratings
from annotations.blinding import record_reveal
from annotations.labels.models import Label
from annotations.phenotype_management.actions import create_phenotype
from annotations.rating import claims
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.models import Patient
from tests.support.rating import decide_next_dispute, list_disputes, list_labels, rate_next_chart, submit_answers
from tests.support.studies import create_member


def test_undeterminable_decision_leaves_no_settled_label(team, disputed_worksheet):
    decide_next_dispute(team.sam, "undeterminable")
    assert (list_labels(team.operator), list_disputes(team.operator)) == ([("Obesity", False, "agreement")], [])


def test_two_seniors_never_claim_the_same_chart(team, disputed_worksheet):
    [dispute] = claim_disputes(actor=team.sam)
    assert claim_disputes(actor=team.sue) == []
    with pytest.raises(ConflictError):
        decide_disputes(actor=team.sue, decisions={dispute.pk: "absent"}, last_note_id=1)


def test_decision_is_rejected_if_the_ratings_changed(team, disputed_worksheet):
    [dispute] = claim_disputes(actor=team.sam)
    submit_answers(team.ann, disputed_worksheet, {"Alcohol": "unsure"})
    with pytest.raises(ConflictError):
        decide_disputes(actor=team.sam, decisions={dispute.pk: "absent"}, last_note_id=1)


def test_senior_adjudicates_their_own_rating_only_if_no_other_senior_can(team, disputed_worksheet):
    ann = create_member(team.operator, "ann", "senior")
    assert claim_disputes(actor=ann) == []
    team.operator.study.members.exclude(user=ann.user).update(senior=False)
    assert len(claim_disputes(actor=ann)) == 1


def test_test_chart_goes_to_a_senior_who_saw_model_output_only_as_a_last_resort(team, disputed_worksheet):
    Patient.objects.update(split="test")
    record_reveal(team.sam, "predictions", [disputed_worksheet.item.chart_id])
    assert not get_available_disputes(team.sam).exists()
    record_reveal(team.sue, "predictions", [disputed_worksheet.item.chart_id])
    decide_next_dispute(team.sam, "present")
    assert Label.objects.get(source="adjudication").assisted


def test_dispute_page_shows_aliases_and_no_usernames(team, disputed_worksheet, get_page_text):
    text = get_page_text(team.sam, "adjudicate")
    assert "Rater A" in text
    assert not {"ann", "bob"} & set(re.findall(r"\w+", text))


@pytest.mark.parametrize(
    ("follow_up_comment", "expected_comment"), [("", "Vodka on page one"), ("No pain", "Vodka on page one\n\nNo pain")]
)
def test_a_raters_comment_stays_in_the_dispute_after_a_follow_up_question(
    team, disputed_worksheet, follow_up_comment, expected_comment
):
    create_phenotype(actor=team.operator, name="Pain")
    rate_next_chart(team.ann, comment=follow_up_comment)
    [dispute] = claim_disputes(actor=team.sam)
    assert {anonymised.comment for anonymised in list_anonymised_ratings(dispute)} == {"", expected_comment}


def test_an_amended_comment_replaces_the_earlier_one_in_the_dispute(team, disputed_worksheet):
    submit_answers(
        team.ann,
        claims.get_own_worksheet(team.ann, disputed_worksheet.pk),
        {"Alcohol": "present"},
        comment="On page two",
    )
    [dispute] = claim_disputes(actor=team.sam)
    assert {anonymised.comment for anonymised in list_anonymised_ratings(dispute)} == {"", "On page two"}
