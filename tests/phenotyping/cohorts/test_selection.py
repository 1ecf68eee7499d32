"""Selecting charts by criteria, and saving them as a cohort."""

from datetime import UTC, date, datetime

import pytest
from django.core.exceptions import PermissionDenied

from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.models import Note
from phenotyping.cohorts.actions.cohorts import delete_cohort, refresh_cohort, save_cohort
from phenotyping.cohorts.criteria import AttributeCondition, CohortCriteria
from phenotyping.cohorts.selection import ChartSelection, CohortSize
from phenotyping.cohorts.visible_cohort import ReviewProgress, VisibleCohort
from tests.support.cohorts import build_criteria, review_chart, select_note_numbers
from tests.support.files import build_csv
from tests.support.rating import open_round
from tests.support.studies import create_member, import_notes_csv

# Note numbers.
ALL = set(range(80))
LABELLED = set(range(60))
DRINKERS = set(range(0, 80, 3))
OBESE = set(range(1, 80, 4))


@pytest.fixture
def three_notes(operator):
    """Three notes of two patients, with a numeric attribute named "2024". Only n1 has a type and a date."""
    rows = [["n0", "a", "70", "x"], ["n1", "a", "8.5", "y"], ["n2", "b", "unknown", "y"]]
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "2024", "text"], *rows))
    Note.objects.filter(external_id="n1").update(note_type="Echo", written_at=datetime(2020, 3, 1, 23, 30, tzinfo=UTC))


@pytest.fixture
def blinded_admin(trained_operator, cohort):
    """An admin who is to rate every unlabelled chart in a round that opened after `cohort` was saved."""
    admin = create_member(trained_operator, "ada", "rater", "admin")
    open_round(trained_operator, admin, ratings_per_chart=1)
    return admin


def test_a_label_outranks_a_review_and_a_review_outranks_the_model(reviewer):
    for number, decision in {0: "reject", 60: "reject", 61: "confirm"}.items():
        review_chart(reviewer, number, decision)
    present = DRINKERS - {60} | {61}
    expected = {
        "present": present,
        "absent": ALL - present,
        "flagged": DRINKERS,
        "unflagged": ALL - DRINKERS,
        "labelled_present": DRINKERS & LABELLED,
        "labelled_absent": LABELLED - DRINKERS,
        "unlabelled": ALL - LABELLED,
        "confirmed": {61},
        "rejected": {0, 60},
        "unreviewed": ALL - {0, 60, 61},
    }
    assert {status: select_note_numbers(reviewer, ("Alcohol", status)) for status in expected} == expected


def test_phenotypes_probabilities_and_a_search_combine(reviewer):
    conditions = [("Alcohol", "flagged"), ("Obesity", "probability", 0.5, 1)]
    assert select_note_numbers(reviewer, *conditions) == DRINKERS & OBESE
    assert select_note_numbers(reviewer, *conditions, match="any") == DRINKERS | OBESE
    assert select_note_numbers(reviewer, *conditions, match="any", search="-vodka") == OBESE - DRINKERS


def test_notes_are_selected_by_type_and_an_inclusive_date_range(operator, three_notes):
    assert select_note_numbers(operator, note_type="Echo", since=date(2020, 3, 1), until=date(2020, 3, 1)) == {1}
    assert select_note_numbers(operator, since=date(2020, 3, 2)) == set()


@pytest.mark.parametrize(
    ("comparison", "value", "expected"),
    [("is", "70", {0}), ("is_not", "70", {1, 2}), ("at_least", "9", {0}), ("at_most", "9", {1})],
)
def test_notes_are_selected_by_attribute(operator, three_notes, comparison, value, expected):
    assert select_note_numbers(operator, attributes=(AttributeCondition("2024", value, comparison),)) == expected


def test_the_size_counts_charts_and_distinct_patients(operator, three_notes):
    assert ChartSelection(operator, CohortCriteria()).size == CohortSize(charts=3, patients=2)


def test_a_flag_condition_needs_a_model(labelled_operator):
    with pytest.raises(UserError, match="no model yet"):
        select_note_numbers(labelled_operator, ("Alcohol", "flagged"))


def test_without_a_model_only_human_decisions_are_present_or_absent(labelled_operator):
    assert select_note_numbers(labelled_operator, ("Alcohol", "present")) == DRINKERS & LABELLED
    assert select_note_numbers(labelled_operator, ("Alcohol", "absent")) == LABELLED - DRINKERS


def test_a_cohort_keeps_its_charts_until_it_is_refreshed(reviewer):
    cohort = save_cohort(actor=reviewer, name="To do", criteria=build_criteria(reviewer, ("Alcohol", "unreviewed")))
    review_chart(reviewer, 60, "confirm")
    assert VisibleCohort(reviewer, cohort).size.charts == 80
    refresh_cohort(actor=reviewer, cohort=cohort)
    assert VisibleCohort(reviewer, cohort).size.charts == 79


@pytest.mark.parametrize("action", [refresh_cohort, delete_cohort])
def test_another_reviewer_cannot_change_a_cohort(cohort, other_reviewer, action):
    with pytest.raises(PermissionDenied):
        action(actor=other_reviewer, cohort=cohort)


def test_no_selection_or_count_includes_a_blinded_chart(blinded_admin, cohort):
    assert select_note_numbers(blinded_admin, ("Alcohol", "flagged")) == DRINKERS & LABELLED
    assert select_note_numbers(blinded_admin, search="vodka") == DRINKERS & LABELLED
    progress = VisibleCohort(blinded_admin, cohort).get_progress(cohort.study.phenotypes.get(name="Alcohol"))
    assert progress == ReviewProgress(present=20, absent=0, undecided=0)


def test_a_cohort_that_a_blinded_user_saves_is_partial(blinded_admin):
    assert save_cohort(actor=blinded_admin, name="All", criteria=CohortCriteria()).partial


def test_a_blinded_user_cannot_refresh_a_complete_cohort(blinded_admin, cohort):
    with pytest.raises(ConflictError, match="blind"):
        refresh_cohort(actor=blinded_admin, cohort=cohort)


def test_a_blinded_user_cannot_review_a_chart_of_their_round(blinded_admin):
    with pytest.raises(ConflictError, match="blind"):
        review_chart(blinded_admin, 60, "confirm")
