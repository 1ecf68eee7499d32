"""A round's progress, and the warnings on its card."""

import pytest

from annotations.blinding import record_reveal
from annotations.round_management.progress import compute_round_progress
from annotations.rounds.actions import add_rater, remove_rater
from annotations.rounds.follow_ups import add_follow_up_questions
from chartreview.studies.actions import set_roles
from tests.annotations.helpers import ALCOHOL_PRESENT, redefine_phenotype
from tests.support.rating import decide_next_dispute, open_round, rate_all_charts, rate_next_chart, submit_answers
from tests.support.studies import create_member


@pytest.fixture
def admin(operator):
    return create_member(operator, "ada", "admin")


def test_amendment_is_not_counted_as_a_further_rating(team):
    round = open_round(team.operator, team.ann, team.bob, size=2)
    worksheet = rate_next_chart(team.ann, seconds=120)
    submit_answers(team.ann, worksheet, ALCOHOL_PRESENT, seconds=5)
    progress = compute_round_progress(round)
    assert (progress.rating_count, progress.required_rating_count, progress.remaining_seconds) == (1, 4, 360)


def test_round_stalls_when_a_required_rater_leaves(team):
    round = open_round(team.operator, team.ann, team.bob, size=2)
    assert not compute_round_progress(round).is_stalled
    remove_rater(actor=team.bob, round=round, user=team.bob.user)
    assert compute_round_progress(round).is_stalled


def test_a_round_that_needs_a_removed_rater_warns_and_gives_no_estimate(team, admin, get_page_text):
    round = open_round(team.operator, team.ann, team.bob)
    rate_next_chart(team.ann, seconds=60)
    assert "of rating is left" in get_page_text(admin, "rounds")

    set_roles(actor=team.operator, user=team.bob.user, roles=[])

    progress = compute_round_progress(round)
    assert [rater.status for rater in progress.raters] == ["active", "removed"]
    assert (progress.is_stalled, progress.remaining_seconds, progress.remaining_days) == (True, None, None)
    for name in ("rounds", "home"):
        text = get_page_text(admin, name)
        assert "bob is no longer a rater in this study" in text
        assert "of rating is left" not in text


def test_a_round_that_can_finish_without_a_removed_rater_does_not_warn(team, admin, get_page_text):
    open_round(team.operator, team.ann, team.bob, team.cy)
    set_roles(actor=team.operator, user=team.bob.user, roles=["reviewer"])
    text = get_page_text(admin, "rounds")
    assert "No longer a rater" in text
    assert "cannot be finished" not in text


def test_a_round_that_needs_a_candidate_warns_until_they_are_replaced(team, admin, get_page_text):
    round = open_round(team.operator, team.ann, team.bob)
    open_round(team.operator, team.bob, purpose="qualifying", senior=team.sam.user, size=1)
    assert "bob must first pass" in get_page_text(admin, "rounds")

    rate_next_chart(team.bob)
    rate_next_chart(team.sam, {"Alcohol": "present"})
    assert "bob has not passed" in get_page_text(admin, "rounds")

    add_rater(actor=team.operator, round=round, user=team.cy.user)
    assert not compute_round_progress(round).is_stalled


def test_one_chart_with_too_few_eligible_raters_stalls_the_round(team):
    round = open_round(team.operator, team.ann, team.bob, team.cy)
    test_chart_id = round.items.get(chart__external_id="n4").chart_id
    record_reveal(team.ann, "labels", [test_chart_id])
    assert not compute_round_progress(round).is_stalled
    record_reveal(team.bob, "labels", [test_chart_id])
    assert compute_round_progress(round).blocked_item_count == 1


def test_a_round_is_not_finished_while_a_new_meaning_has_no_labels(team, admin, get_page_text):
    round = open_round(team.operator, team.ann, team.bob, size=2)
    rate_all_charts(team.ann)
    rate_all_charts(team.bob)
    assert "Finished" in get_page_text(admin, "rounds")

    redefine_phenotype(team, team.alcohol)
    text = get_page_text(admin, "rounds")
    assert "Finished" not in text
    assert "The meaning of Alcohol changed after 2 charts" in text

    add_follow_up_questions(actor=team.operator, phenotype=team.alcohol)
    assert not compute_round_progress(round).is_finished
    rate_all_charts(team.ann)
    rate_all_charts(team.bob)
    assert compute_round_progress(round).is_finished


def test_a_round_is_not_finished_while_a_dispute_is_open(team, admin, get_page_text):
    round = open_round(team.operator, team.ann, team.bob, size=1)
    rate_next_chart(team.ann, {"Alcohol": "present"})
    rate_next_chart(team.bob)
    assert "A senior has yet to decide 1 chart." in get_page_text(admin, "rounds")
    assert not compute_round_progress(round).is_finished
    decide_next_dispute(team.sam, "present")
    assert compute_round_progress(round).is_finished
