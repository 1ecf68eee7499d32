"""The worksheet JSON, which the API and the labelling page share."""

import pytest
from django.urls import reverse

from tests.support.rating import open_round


@pytest.fixture
def rater_api(team, create_api_client):
    open_round(team.operator, team.ann, ratings_per_chart=1)
    return create_api_client("ann", "rater")


@pytest.fixture
def sheet(rater_api):
    """The next worksheet as the API returned it, with `answers` added."""
    worksheet = rater_api.post("worksheets/next/").json()
    return worksheet | {"answers": [question | {"answer": "present"} for question in worksheet["questions"]]}


@pytest.fixture
def post_page_draft(team, sheet, create_client):
    def post_draft(body):
        url = reverse("save-draft", args=[team.ann.study.pk, sheet["id"]])
        return create_client(team.ann).post(url, body, "application/json")

    return post_draft


def test_worksheet_can_be_sent_back_with_its_answers_added(team, rater_api, sheet):
    assert rater_api.post(f"worksheets/{sheet['id']}/submit/", **sheet).status_code == 200
    assert team.alcohol.labels.get().last_note_id == sheet["last_note_id"]


def test_last_note_of_another_chart_is_rejected(rater_api, sheet):
    sheet["last_note_id"] -= 1
    assert "last_note_id" in rater_api.post(f"worksheets/{sheet['id']}/submit/", **sheet).json()["detail"]


def test_page_accepts_the_sheet_of_the_api(sheet, post_page_draft):
    sheet["answers"] = sheet["questions"]
    assert post_page_draft(sheet).json() == {"revision": sheet["revision"] + 1, "submitted": False, "warning": ""}


def test_page_names_an_invalid_field(sheet, post_page_draft):
    assert "seconds" in post_page_draft(sheet | {"seconds": "nan"}).json()["detail"]


def test_page_rejects_deeply_nested_json(post_page_draft):
    assert post_page_draft("[" * 100_000).status_code == 400
