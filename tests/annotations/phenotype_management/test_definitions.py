"""Editing a phenotype that has ratings."""

import pytest

from annotations.phenotype_management.actions import update_phenotype
from annotations.phenotypes.scales import FIVE_POINT_SCALE, STANDARD_SCALE
from annotations.rating.models import Rating
from chartreview.lib.exceptions import UserError
from tests.annotations.helpers import redefine_phenotype
from tests.support.rating import list_labels, open_round, rate_next_chart


@pytest.fixture
def rated_chart(team):
    open_round(team.operator, team.ann, team.bob, size=1)
    rate_next_chart(team.ann)
    rate_next_chart(team.bob)


def test_edit_must_say_whether_the_meaning_changed(team, rated_chart):
    with pytest.raises(UserError, match="wording"):
        redefine_phenotype(team, team.alcohol, new_meaning=None)


def test_new_wording_keeps_the_labels(team, rated_chart):
    redefine_phenotype(team, team.alcohol, new_meaning=False)
    assert len(list_labels(team.operator)) == 2


def test_new_scale_must_be_a_new_meaning(team, rated_chart):
    with pytest.raises(UserError, match="change of meaning"):
        redefine_phenotype(team, team.alcohol, scale=FIVE_POINT_SCALE, new_meaning=False)


def test_new_meaning_invalidates_the_labels_and_keeps_the_ratings(team, rated_chart):
    redefine_phenotype(team, team.alcohol, scale=FIVE_POINT_SCALE)
    assert list_labels(team.operator) == [("Obesity", False, "agreement")]
    assert Rating.objects.count() == 4


@pytest.mark.parametrize(("new_meaning", "expected_names"), [(True, ["Obesity"]), (False, ["Obesity", "Opioids"])])
def test_a_rename_invalidates_labels_only_if_the_meaning_changed(team, rated_chart, new_meaning, expected_names):
    fields = {"name": "Opioids", "text": "", "keywords": [], "scale": STANDARD_SCALE, "new_meaning": new_meaning}
    for _ in range(2):
        update_phenotype(actor=team.operator, phenotype=team.alcohol, **fields)
    assert [name for name, *_ in list_labels(team.operator)] == expected_names
    assert team.alcohol.current_definition.version == 1 + new_meaning
