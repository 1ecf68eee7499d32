"""Submitting and amending ratings."""

import pytest

from annotations.labels.models import Label
from annotations.phenotype_management.actions import create_phenotype
from annotations.rating import claims
from annotations.rating.actions import ReadOnlyWorksheetError, save_draft, submit_worksheet
from annotations.rating.models import Rating, Submission
from annotations.rounds.models import Round
from chartreview.lib.exceptions import ConflictError, UserError
from tests.annotations.helpers import ALCOHOL_PRESENT
from tests.support.rating import build_sheet, list_disputes, list_labels, open_round, rate_next_chart, submit_answers


@pytest.fixture
def worksheet(team):
    open_round(team.operator, team.ann, team.bob, size=1, seed=1)
    return claims.claim_next_worksheet(actor=team.ann)


def test_repeated_submission_is_stored_once(team, worksheet):
    sheet = build_sheet(team.ann, worksheet, ALCOHOL_PRESENT)
    for _ in range(3):
        submit_worksheet(actor=team.ann, worksheet_id=worksheet.pk, sheet=sheet)
    assert Submission.objects.count() == 1
    assert list_labels(team.operator) == []


def test_submission_that_lacks_a_new_question_is_rejected(team, worksheet):
    sheet = build_sheet(team.ann, worksheet)
    create_phenotype(actor=team.operator, name="Pain")
    with pytest.raises(ConflictError, match="questions have changed"):
        submit_worksheet(actor=team.ann, worksheet_id=worksheet.pk, sheet=sheet)


def test_evidence_outside_the_charts_notes_is_rejected(team, worksheet):
    note = worksheet.item.chart.notes.get()
    for span in ([note.pk, 0, note.length + 1], [note.pk + 1, 0, 1], [note.pk, 3, 3]):
        with pytest.raises(UserError, match="Evidence"):
            submit_answers(team.ann, worksheet, evidence=[span])


def test_amendment_reopens_the_label_and_keeps_the_earlier_rows(team, worksheet):
    submit_answers(team.ann, worksheet, ALCOHOL_PRESENT)
    rate_next_chart(team.bob, ALCOHOL_PRESENT)
    submit_answers(team.ann, worksheet)
    assert list_disputes(team.operator) == [("Alcohol", "The raters disagree")]
    assert list_labels(team.operator) == [("Obesity", False, "agreement")]
    history = Rating.objects.filter(phenotype=team.alcohol, submission__rater=team.ann.user).order_by("pk")
    assert list(history.values_list("answer", "first", "current")) == [
        ("present", True, False),
        ("absent", False, True),
    ]
    assert Label.objects.filter(phenotype=team.alcohol, current=False).get().positive


def test_closed_round_rejects_a_draft(team, worksheet):
    Round.objects.update(open=False)
    with pytest.raises(ReadOnlyWorksheetError, match="closed"):
        save_draft(actor=team.ann, worksheet_id=worksheet.pk, sheet=build_sheet(team.ann, worksheet))


def test_chart_that_other_raters_finished_rejects_a_draft(team):
    open_round(team.operator, team.ann, team.bob, size=1, ratings_per_chart=1)
    worksheet = claims.claim_next_worksheet(actor=team.ann)
    claims.defer_worksheet(actor=team.ann, worksheet=worksheet)
    rate_next_chart(team.bob)
    with pytest.raises(ReadOnlyWorksheetError, match="another rater"):
        save_draft(actor=team.ann, worksheet_id=worksheet.pk, sheet=build_sheet(team.ann, worksheet))
