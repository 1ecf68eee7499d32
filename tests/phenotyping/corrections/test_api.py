"""Creating, replacing and undoing corrections through the `corrections` endpoint."""

import pytest

from phenotyping.corrections.queries import get_active_corrections
from tests.support.corrections import correct_phrase


@pytest.fixture
def api(create_api_client):
    return create_api_client("rob", "reviewer")


@pytest.fixture
def correction(reviewer):
    return correct_phrase(reviewer, "n0", "vodka")


def post_opposite(api, correction, **options):
    span = {"start": correction.start, "end": correction.end}
    return api.post("corrections/", note_id="n0", phenotype="Alcohol", is_evidence=False, **span, **options)


def test_a_created_correction_is_returned_with_its_phrase(labelled_operator, api):
    response = api.post("corrections/", note_id="n60", phenotype="alcohol", start=13, end=17, is_evidence=False)
    assert response.status_code == 201
    assert response.json()["phrase"] == "café"
    assert response.json()["undoing"] is None


def test_replacing_an_unseen_correction_is_a_conflict(api, correction):
    assert post_opposite(api, correction, seen_correction_ids=[]).status_code == 409


def test_a_replacement_is_reported_on_both_corrections(api, correction):
    replacement = post_opposite(api, correction).json()
    assert replacement["replaced"] == [{"id": correction.pk, "author": "rita"}]
    assert api.get(f"corrections/{correction.pk}/").json()["undoing"]["replaced_by"] == replacement["id"]


def test_the_standing_filter_omits_replaced_corrections(api, correction):
    replacement = post_opposite(api, correction).json()
    assert [row["id"] for row in api.get_results("corrections/", standing=True)] == [replacement["id"]]


def test_undoing_a_replacement_restores_the_replaced_correction(api, correction):
    replacement = post_opposite(api, correction).json()
    api.post(f"corrections/{replacement['id']}/undo/")
    assert list(get_active_corrections(api.actor.study)) == [correction]
