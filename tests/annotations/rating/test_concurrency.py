"""Writes to one worksheet from several tabs, after a reload, or out of order."""

import pytest

from annotations.rating import claims
from annotations.rating.actions import save_draft, submit_worksheet
from annotations.rating.models import Rating
from annotations.rating.queries import list_asked_phenotypes
from annotations.rating.sheets import serialize_worksheet
from chartreview.lib.exceptions import ConflictError
from tests.annotations.helpers import ALCOHOL_PRESENT
from tests.support.rating import build_sheet, open_round, submit_answers


@pytest.fixture
def worksheet(team):
    open_round(team.operator, team.ann, team.bob, size=1, seed=1)
    return claims.claim_next_worksheet(actor=team.ann)


def save_answers(actor, worksheet, answers=None, **fields):
    return save_draft(actor=actor, worksheet_id=worksheet.pk, sheet=build_sheet(actor, worksheet, answers, **fields))


@pytest.mark.parametrize("action", [submit_worksheet, save_draft])
def test_stale_tab_cannot_overwrite_a_newer_answer(team, worksheet, action):
    stale_sheet = build_sheet(team.ann, worksheet, editor="old tab")
    submit_answers(team.ann, worksheet, ALCOHOL_PRESENT, editor="new tab")
    with pytest.raises(ConflictError, match="another tab"):
        action(actor=team.ann, worksheet_id=worksheet.pk, sheet=stale_sheet)


def test_out_of_order_draft_is_ignored(team, worksheet):
    first_sheet = build_sheet(team.ann, worksheet, ALCOHOL_PRESENT, editor="tab", sequence=1, comment="draft 1")
    save_answers(team.ann, worksheet, ALCOHOL_PRESENT, editor="tab", sequence=2, comment="draft 2")
    worksheet = save_draft(actor=team.ann, worksheet_id=worksheet.pk, sheet=first_sheet)
    data = serialize_worksheet(worksheet, list_asked_phenotypes(team.ann, worksheet))
    assert data["comment"] == "draft 2"
    assert data["questions"][0]["answer"] == "present"
    assert not Rating.objects.exists()


def test_out_of_order_submission_is_rejected(team, worksheet):
    first_sheet = build_sheet(team.ann, worksheet, ALCOHOL_PRESENT, editor="tab", sequence=1)
    submit_answers(team.ann, worksheet, editor="tab", sequence=2)
    with pytest.raises(ConflictError):
        submit_worksheet(actor=team.ann, worksheet_id=worksheet.pk, sheet=first_sheet)


def test_reloaded_page_may_overwrite_its_predecessors_late_draft(team, worksheet):
    save_answers(team.ann, worksheet, editor="before", sequence=3)
    worksheet = save_answers(team.ann, worksheet, revision=0, editor="after", predecessors={"before": 3}, comment="new")
    assert worksheet.draft["comment"] == "new"


def test_duplicated_tab_cannot_overwrite_a_later_write_of_the_original(team, worksheet):
    save_answers(team.ann, worksheet, editor="original", sequence=4)
    with pytest.raises(ConflictError, match="another tab"):
        save_answers(team.ann, worksheet, revision=0, editor="duplicate", predecessors={"original": 3})


def test_predecessors_late_draft_does_not_overwrite_the_reloaded_page(team, worksheet):
    save_answers(team.ann, worksheet, editor="after", predecessors={"before": 3})
    with pytest.raises(ConflictError):
        save_answers(team.ann, worksheet, revision=0, editor="before", sequence=3)
