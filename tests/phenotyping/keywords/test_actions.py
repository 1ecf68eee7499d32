"""Validation of keyword changes."""

import pytest

from chartreview.lib.exceptions import UserError
from phenotyping.keywords.actions import update_keywords


@pytest.mark.parametrize(
    "keywords",
    [["*"], ["x" * 101], [f"keyword number {number}" for number in range(150)]],
    ids=["no letter or digit", "keyword too long", "list too long"],
)
def test_invalid_keywords_are_rejected_and_nothing_changes(operator, phenotype, keywords):
    with pytest.raises(UserError):
        update_keywords(actor=operator, phenotype=phenotype, add=keywords, remove=["vodka"])
    phenotype.refresh_from_db()
    assert phenotype.keywords == ["vodka"]
