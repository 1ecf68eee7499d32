"""The API rejects values that no column or cursor can hold."""

from base64 import b64encode

import pytest
from drf_spectacular.drainage import GENERATOR_STATS
from drf_spectacular.generators import SchemaGenerator
from drf_spectacular.validation import validate_schema

INT64_OVERFLOW = 2**63
ROUND = '"name": "Round", "raters": ["ada"]'


def test_the_schema_is_valid_and_generates_without_a_warning():
    GENERATOR_STATS.reset()
    validate_schema(SchemaGenerator().get_schema(public=True))
    assert not GENERATOR_STATS


def test_values_that_no_database_can_store_are_rejected(admin_api):
    for path, body in [
        ("rounds/", f'{{{ROUND}, "enrichment": {{"rule": {INT64_OVERFLOW}}}}}'),
        ("rounds/", f'{{{ROUND}, "enrichment": {{"rule": "-{INT64_OVERFLOW}0"}}}}'),
        ("rounds/", f'{{{ROUND}, "share_rated_twice": "nan"}}'),
        ("rounds/", f'{{{ROUND}, "purpose": "\\ud800"}}'),
        ("models/", '{"settings": {"\\u0000": "1"}}'),
        ("models/", '{"settings": {"\\udfff": "1"}}'),
    ]:
        response = admin_api.client.post(admin_api.root + path, body, content_type="application/json")
        assert response.status_code == 400
        assert "detail" not in response.json(), body  # A field error shows that validation rejected it.
    assert (
        admin_api.client.post(admin_api.root + "rounds/", "[" * 100_000, content_type="application/json").status_code
        == 400
    )
    assert admin_api.client.post(admin_api.root + "rounds/", {"raters": ["ada"] * 2000}).status_code == 413
    assert admin_api.get("notes/", note_id="\0").status_code == 400


@pytest.mark.parametrize("position", ["abc", str(INT64_OVERFLOW)])
def test_an_invalid_primary_key_or_cursor_is_not_found(admin_api, position):
    assert admin_api.client.get(f"/api/studies/{position}/members/").status_code == 404
    assert admin_api.get(f"members/{position}/").status_code == 404
    assert admin_api.get("members/", cursor=b64encode(f"p={position}".encode()).decode()).status_code == 404


def test_an_unknown_filter_is_rejected_with_the_valid_names(admin_api):
    response = admin_api.get("charts/", patient__split="test")
    assert (response.status_code, "patient_id, split" in response.json()["detail"]) == (400, True)
