"""Fixtures for a study in which n0 to n59 are labelled, and n60 to n79 are only scored."""

import pytest

from phenotyping.cohorts.actions.cohorts import save_cohort
from tests.support.cohorts import build_criteria
from tests.support.studies import create_member


@pytest.fixture
def reviewer(trained_operator):
    return create_member(trained_operator, "rita", "reviewer")


@pytest.fixture
def other_reviewer(trained_operator):
    return create_member(trained_operator, "rob", "reviewer")


@pytest.fixture
def cohort(reviewer):
    """The 27 charts that the model flags for Alcohol."""
    return save_cohort(actor=reviewer, name="Drinkers", criteria=build_criteria(reviewer, ("Alcohol", "flagged")))
