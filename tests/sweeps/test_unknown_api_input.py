"""The API rejects a misspelt name, and never ignores it."""

import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import transaction
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart
from django.urls import resolve

from annotations.rounds.models import Round
from tests.access.roles import EVERYONE
from tests.support.rating import decide_next_dispute, open_round, rate_next_chart
from tests.support.studies import create_member
from tests.support.urls import build_url, get_url_arguments, list_routes

ROUND = {"name": "Round", "raters": ["ada"], "ratings_per_chart": 1}


@pytest.fixture
def admin_api(trained_operator, create_api_client):
    return create_api_client("ada", *EVERYONE)


@pytest.fixture
def endpoints(trained_operator, admin_api):
    """The name, URL and HTTP methods of each endpoint."""
    open_round(
        trained_operator,
        admin_api.actor,
        bystander := create_member(trained_operator, "bystander", "rater", "senior"),
        size=1,
    )
    rate_next_chart(admin_api.actor, {"Alcohol": "present"})
    chart = rate_next_chart(bystander).item.chart
    decide_next_dispute(bystander, "present")
    url_arguments = get_url_arguments(trained_operator.study, chart) | {
        "worksheet": admin_api.actor.user.worksheets.get().pk
    }
    urls = {name: build_url(name, route, url_arguments) for name, route in list_routes()}
    views = {name: resolve(url).func for name, url in urls.items() if name.startswith("api-")}
    return [
        (name, urls[name], set(view.actions) - {"head"}) for name, view in views.items() if hasattr(view, "actions")
    ]


def test_every_endpoint_refuses_an_unknown_parameter_or_field_by_name(admin_api, endpoints):
    def send_request(method, url, body=None):
        with transaction.atomic():
            response = admin_api.client.generic(method, url, json.dumps(body) if body else "", "application/json")
            if response.status_code == 415:
                response = admin_api.client.generic(method, url, encode_multipart(BOUNDARY, body), MULTIPART_CONTENT)
            transaction.set_rollback(True)
        return response

    ignored = []
    for name, url, methods in endpoints:
        for method in methods:
            responses = {"parameter": send_request(method, f"{url}?mispelt=1")}
            if method != "get":
                responses["field"] = send_request(method, url, {"mispelt": 1})
            ignored += [
                (name, method, noun, response.status_code)
                for noun, response in responses.items()
                if response.status_code != 400 or f"There is no {noun} 'mispelt'." not in response.text
            ]
    assert len(endpoints) > 80
    assert ignored == []


def test_the_body_of_a_get_is_accepted_by_put(admin_api, endpoints):
    updatable_urls = {name: url for name, url, methods in endpoints if {"get", "put"} <= methods}
    assert updatable_urls.keys() >= {
        "api-members-detail",
        "api-phenotypes-detail",
        "api-rules-detail",
        "api-cohorts-detail",
    }
    for name, url in updatable_urls.items():
        body = admin_api.client.get(url).json()
        response = admin_api.client.put(url, body, format="json")
        assert (response.status_code, response.json().keys()) == (200, body.keys()), name


def test_a_misspelt_field_is_found_at_any_depth_in_json_and_in_a_form(admin_api):
    for response, name in [
        (admin_api.post("rounds/", **ROUND, ratings_per_charts=1), "ratings_per_charts"),
        (admin_api.post("rounds/", **ROUND, note_scope={"hour": 24}), "note_scope.hour"),
        (admin_api.client.post(admin_api.root + "rounds/", ROUND | {"note_scope.hour": 24}), "note_scope.hour"),
        (admin_api.client.post(admin_api.root + "rounds/", ROUND | {"size.max": 24}), "size.max"),
        (admin_api.post("search/", phenotypes=[{"phenotype": "Alcohol", "state": "x"}]), "phenotypes.state"),
    ]:
        assert (response.status_code, f"There is no field '{name}'. Use: " in response.text) == (400, True), name
    assert not Round.objects.exists()
    assert admin_api.client.post(admin_api.root + "search/", {"phenotypes[0]phenotype": "Alcohol"}).status_code == 200


def test_a_second_value_is_refused_where_only_the_last_would_count(admin_api):
    files = [SimpleUploadedFile(name, b"note_id,text\n1,Well.") for name in ("one.csv", "two.csv")]
    assert admin_api.client.post(admin_api.root + "notes/", {"file": files}).json() == {
        "detail": "Give 'file' only once."
    }
    assert admin_api.get("labels/", phenotype=["Alcohol", "Obesity"]).json() == {
        "detail": "Give 'phenotype' only once."
    }


def test_the_phenotype_filter_ignores_case_and_rejects_an_unknown_name(admin_api):
    assert len(admin_api.get_results("labels/", phenotype="alcohol")) == 60
    for path in ("labels/", "ratings/", "models/", "predictions/", "reviews/", "corrections/"):
        assert "no phenotype named “Alcohl”" in admin_api.get(path, phenotype="Alcohl").json()["detail"]
