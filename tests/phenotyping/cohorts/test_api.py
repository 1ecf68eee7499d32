"""The API endpoints for search, cohorts and reviews."""

import pytest

from tests.support.cohorts import review_chart

# Seven charts meet these.
CRITERIA = {"phenotypes": [{"phenotype": "Alcohol"}, {"phenotype": "Alcohol", "status": "unlabelled"}]}


@pytest.fixture
def saved_cohort(trained_operator, admin_api):
    return admin_api.post("cohorts/", name="Drinkers", criteria=CRITERIA | {"until": None}).json()


@pytest.fixture
def reviewed_cohort_path(saved_cohort, admin_api):
    """The path of a cohort whose first chart has been rejected."""
    [first_row] = admin_api.post("search/", **CRITERIA, limit=1).json()["results"]
    response = admin_api.post("reviews/", chart_id=first_row["chart_id"], phenotype="Alcohol", decision="reject")
    assert response.status_code == 201
    return f"cohorts/{saved_cohort['id']}/"


def test_a_search_returns_its_size_and_a_limited_number_of_rows_with_snippets(trained_operator, admin_api):
    body = admin_api.post("search/", **CRITERIA, search="vodka", limit=2).json()
    assert body["size"] == {"charts": 7, "patients": 7}
    assert [row["snippets"][0]["match"] for row in body["results"]] == ["vodka", "vodka"]


def test_a_search_for_an_unknown_phenotype_is_rejected(admin_api):
    assert admin_api.post("search/", phenotypes=[{"phenotype": "Gout"}]).status_code == 400


def test_a_cohort_can_be_put_back_unchanged(saved_cohort, admin_api):
    response = admin_api.put(f"cohorts/{saved_cohort['id']}/", **saved_cohort)
    assert response.json()["criteria"] == saved_cohort["criteria"]


def test_the_charts_of_a_cohort_are_paginated_and_name_their_reviewer(reviewed_cohort_path, admin_api):
    page = admin_api.get(f"{reviewed_cohort_path}charts/", page_size=4).json()
    assert page["results"][0]["phenotypes"]["Alcohol"]["person"] == "ada"
    assert len(admin_api.client.get(page["next"]).json()["results"]) == 3


def test_the_export_includes_a_review(reviewed_cohort_path, admin_api):
    assert b"Alcohol,0,person,assisted review,ada" in admin_api.post(f"{reviewed_cohort_path}export/").getvalue()


def test_deleting_a_cohort_keeps_its_reviews(reviewed_cohort_path, admin_api):
    assert admin_api.client.delete(admin_api.root + reviewed_cohort_path).status_code == 204
    assert [review["decision"] for review in admin_api.get_results("reviews/", current=True)] == ["reject"]


def test_an_admin_can_allow_training_on_reviews(admin_api):
    assert admin_api.put("reviews/training/", allowed=True).json() == {"allowed": True}


def test_a_review_with_a_failed_precondition_is_a_conflict(reviewer, create_api_client):
    review_chart(reviewer, 60, "confirm")
    client = create_api_client("rob", "reviewer")
    response = client.post("reviews/", chart_id="n60", phenotype="Alcohol", decision="reject", seen_review_id=None)
    assert response.status_code == 409


def test_a_review_names_the_one_that_it_replaced_and_undoing_it_restores_that(reviewer, create_api_client):
    first = review_chart(reviewer, 60, "confirm")
    client = create_api_client("rob", "reviewer")
    second = client.post("reviews/", chart_id="n60", phenotype="Alcohol", decision="reject").json()
    assert (second["replaces"], second["replaced_reviewer"], second["restored_by"]) == (first.pk, "rita", None)
    restored = client.post(f"reviews/{second['id']}/undo/").json()
    assert (restored["decision"], restored["reviewer"], restored["restored_by"]) == ("confirm", "rita", "rob")
