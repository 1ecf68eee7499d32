"""Creating, renaming and deleting rounds."""

import pytest

from annotations.rating import claims
from annotations.rounds.actions import delete_round, rename_round
from annotations.rounds.models import Round, RoundItem, Worksheet
from chartreview.lib.exceptions import ConflictError, UserError
from phenotyping.active_learning.actions import create_active_learning_round
from tests.support.rating import open_round, rate_next_chart


def sample_chart_ids(team, **options):
    round = open_round(team.operator, team.ann, team.bob, size=5, **options)
    return list(round.items.values_list("chart", flat=True))


def test_sample_depends_only_on_the_seed(team):
    chart_ids = sample_chart_ids(team, purpose="pilot", seed=1)
    assert sample_chart_ids(team, purpose="pilot", seed=1) == chart_ids
    assert sample_chart_ids(team, purpose="pilot", seed=2) != chart_ids


def test_main_rounds_do_not_overlap(team):
    assert len({*sample_chart_ids(team), *sample_chart_ids(team)}) == 10
    with pytest.raises(UserError, match="No chart is left"):
        sample_chart_ids(team)


def test_deleting_an_unused_round_makes_its_charts_eligible_again(team):
    round = open_round(team.operator, team.ann, team.bob)
    claims.claim_next_worksheet(actor=team.ann)
    delete_round(actor=team.operator, round=round)
    assert (Round.objects.count(), RoundItem.objects.count(), Worksheet.objects.count()) == (0, 0, 0)
    assert open_round(team.operator, team.ann, team.bob).items.count() == 10


def test_a_round_with_a_rating_cannot_be_deleted(team):
    round = open_round(team.operator, team.ann, team.bob)
    rate_next_chart(team.ann)
    with pytest.raises(ConflictError, match="Close it instead"):
        delete_round(actor=team.operator, round=round)


def test_deleting_an_active_learning_round_cancels_its_job(team):
    active_round = create_active_learning_round(
        actor=team.operator, name="Active", size=4, raters=[team.ann.user, team.bob.user]
    )
    delete_round(actor=team.operator, round=active_round.round)
    active_round.job.refresh_from_db()
    assert active_round.job.state == "cancelled"


def test_rename_to_another_rounds_name_is_rejected(team):
    first_round = open_round(team.operator, team.ann, team.bob, size=1)
    second_round = open_round(team.operator, team.ann, team.bob, size=1)
    rename_round(actor=team.operator, round=second_round, name="Round 2")
    with pytest.raises(UserError, match="Another round"):
        rename_round(actor=team.operator, round=first_round, name="Round 2")
