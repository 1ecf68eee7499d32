"""Reviewers of a labelled study."""

import pytest

from tests.support.studies import create_member


@pytest.fixture
def reviewer(labelled_operator):
    return create_member(labelled_operator, "rita", "reviewer")


@pytest.fixture
def other_reviewer(labelled_operator):
    return create_member(labelled_operator, "rob", "reviewer")
