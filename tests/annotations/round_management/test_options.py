"""The page, the API and `create_round` accept the same options and store the same round."""

import pytest
from django.urls import reverse

from annotations.rounds.actions import create_round, delete_round
from annotations.rounds.models import Round
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Note
from chartreview.records.actions import save_rule
from chartreview.records.criteria import RuleCondition
from tests.support.records import import_records_csv

PERCENTAGE_FIELDS = {"share_rated_twice"}


@pytest.fixture
def create_by_page(team, admin_browser):
    def post_form(**options):
        data = {"name": "Round", "purpose": "main", "raters": [team.ann.user.pk, team.bob.user.pk], "keywords": "on"}
        for name, value in options.items():
            data[name] = value * 100 if name in PERCENTAGE_FIELDS else value
        return admin_browser.post(reverse("new-round", args=[team.operator.study.pk]), data)

    return post_form


@pytest.fixture
def create_by_api(team, admin_api):
    def post_json(**options):
        return admin_api.post("rounds/", **{"name": "Round", "raters": ["ann", "bob"]} | options)

    return post_json


def pop_stored_round(operator):
    """Delete the study's only round, and return its columns and items."""
    round = Round.objects.get()
    columns = Round.objects.values().get()
    del columns["id"], columns["created_at"]
    items = list(round.items.order_by("position").values_list("chart", "needed"))
    delete_round(actor=operator, round=round)
    return columns, items


@pytest.mark.parametrize(
    "options",
    [{}, {"size": 1, "seed": 2**31 - 1}, {"ratings_per_chart": 1}, {"ratings_per_chart": 1, "share_rated_twice": 0.25}],
)
def test_page_and_api_store_the_same_round(team, create_by_page, create_by_api, options):
    create_by_page(**options)
    page_round = pop_stored_round(team.operator)
    create_by_api(**options)
    assert pop_stored_round(team.operator) == page_round


def test_page_and_api_store_the_same_enrichment(team, create_by_page, create_by_api):
    Note.objects.filter(external_id="n0").update(encounter_id="e0")
    import_records_csv(team.operator, "encounters", ["encounter_id", "patient_id", "age"], ["e0", "p0", 90])
    rule = save_rule(actor=team.operator, name="Old", conditions=[RuleCondition("older", number=80)])
    create_by_page(size=4, rule=rule.pk, rule_share=25, matched="on")
    page_round = pop_stored_round(team.operator)
    create_by_api(size=4, enrichment={"rule": rule.pk, "share": 0.25, "matched": True})
    assert pop_stored_round(team.operator) == page_round


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("name", "x" * 101),
        ("size", 0),
        ("ratings_per_chart", 0),
        ("ratings_per_chart", 21),
        ("share_rated_twice", 1.5),
        ("seed", -1),
        ("seed", 2**31),
        ("pass_kappa", 1.5),
    ],
)
def test_page_api_and_action_reject_the_same_values(team, create_by_page, create_by_api, name, value):
    assert list(create_by_page(**{name: value}).context["form"].errors) == [name]
    assert list(create_by_api(**{name: value}).json()) == [name]
    arguments = {"name": "Round", "raters": [team.ann.user, team.bob.user], name: value}
    with pytest.raises(UserError, match=name):
        create_round(actor=team.operator, **arguments)
