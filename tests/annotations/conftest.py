"""Fixtures that the tests of several features share."""

from types import SimpleNamespace

import pytest
from django.urls import reverse

from annotations.phenotype_management.actions import create_phenotype
from tests.annotations.helpers import ALCOHOL_PRESENT
from tests.support.files import build_notes_csv
from tests.support.rating import open_round, rate_next_chart
from tests.support.studies import create_member, import_notes_csv


@pytest.fixture
def team(operator):
    """Ten charts, of which n4 and n9 are test charts, two phenotypes, three raters and two seniors."""
    import_notes_csv(operator, build_notes_csv(range(10)))
    raters = {name: create_member(operator, name, "rater") for name in ("ann", "bob", "cy")}
    seniors = {name: create_member(operator, name, "senior") for name in ("sam", "sue")}
    phenotypes = {name.lower(): create_phenotype(actor=operator, name=name) for name in ("Alcohol", "Obesity")}
    return SimpleNamespace(operator=operator, **raters, **seniors, **phenotypes)


@pytest.fixture
def admin_browser(operator, create_client):
    """A Django test client that is signed in as an admin."""
    return create_client(create_member(operator, "amy", "admin"))


@pytest.fixture
def get_page_text(create_client):
    """A function that takes an actor and a URL name, and returns the HTML of that page of the actor's study."""

    def get_text(actor, url_name):
        return create_client(actor).get(reverse(url_name, args=[actor.study.pk])).text

    return get_text


@pytest.fixture
def disputed_worksheet(team):
    """Ann's worksheet of the round's only chart, on which she rates Alcohol present and Bob rates it absent."""
    open_round(team.operator, team.ann, team.bob, size=1, seed=1)
    rate_next_chart(team.bob)
    return rate_next_chart(team.ann, ALCOHOL_PRESENT, comment="Vodka on page one")
