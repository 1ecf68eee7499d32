"""Requests every URL as every role, as a member of another study, and signed out."""

import pytest
from django.db import transaction
from django.test import Client

from annotations.rounds.models import Worksheet
from chartreview.studies.actions import get_or_create_study_operator
from tests.access import ADMIN_WRITES, ALLOWED_ROLES
from tests.access.roles import ADMIN, EVERYONE
from tests.support.rating import decide_next_dispute, open_round, rate_next_chart
from tests.support.studies import create_member
from tests.support.urls import build_url, get_url_arguments, list_routes, request_url


def is_allowed(client, url, method="get"):
    with transaction.atomic():
        response = request_url(client, url, method=method)
        transaction.set_rollback(True)  # One request must not delete an object that the next needs.
    return response.status_code not in (401, 403, 404) and "/sign-in/?next=" not in response.get("Location", "")


@pytest.fixture
def url_arguments(trained_operator):
    first = create_member(trained_operator, "bystander", "rater", "senior")
    second = create_member(trained_operator, "colleague", "rater")
    open_round(trained_operator, first, second, size=1)
    rate_next_chart(first, {"Alcohol": "present"})
    chart = rate_next_chart(second).item.chart
    decide_next_dispute(first, "present")
    return get_url_arguments(trained_operator.study, chart)


def test_each_url_allows_exactly_its_roles(trained_operator, url_arguments, create_client):
    actors = {role: create_member(trained_operator, role, role) for role in EVERYONE}
    actors["outsider"] = create_member(get_or_create_study_operator("Other"), "outsider", *EVERYONE)
    item = Worksheet.objects.get(pk=url_arguments["worksheet"]).item
    own_arguments = {role: {"worksheet": item.worksheets.create(rater=actor.user).pk} for role, actor in actors.items()}

    def list_allowed_roles(name, route, method):
        for role in [*actors, "nobody"]:
            client = create_client(actors[role]) if role in actors else Client()
            if is_allowed(client, build_url(name, route, url_arguments | own_arguments.get(role, {})), method):
                yield role

    for name, route in list_routes():
        assert (
            set(list_allowed_roles(name, route, "get")) | ({"nobody"} if name == "sign-out" else set())
            == ALLOWED_ROLES[name]
        ), name
        if name in ADMIN_WRITES:
            assert set(list_allowed_roles(name, route, ADMIN_WRITES[name])) == ADMIN, name


def test_objects_of_one_study_cannot_be_reached_through_another(url_arguments, create_client):
    other_operator = get_or_create_study_operator("Other")
    client = create_client(create_member(other_operator, "bystander", *EVERYONE))
    nested_routes = [(name, route) for name, route in list_routes() if route.count("<int:") > 1]
    assert nested_routes
    for name, route in nested_routes:
        assert not is_allowed(client, build_url(name, route, url_arguments | {"study": other_operator.study.pk})), name


def test_a_rater_cannot_reach_the_worksheet_of_another(trained_operator, url_arguments, create_client):
    client = create_client(create_member(trained_operator, "nosy", *EVERYONE))
    for name, route in list_routes():
        if "worksheet" in route and route.count("<int:") > 1:
            assert not is_allowed(client, build_url(name, route, url_arguments)), name
