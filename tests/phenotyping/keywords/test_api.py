"""The `keywords` endpoint."""

import pytest

from tests.support.studies import run_queued_jobs


def test_adding_keywords_skips_those_that_normalize_to_an_existing_term(phenotype, admin_api):
    response = admin_api.post(f"keywords/{phenotype.pk}/change/", add=["Café", "VODKA"])
    assert response.json()["keywords"] == ["vodka", "Café"]


@pytest.mark.parametrize("resource", ["related", "matches"])
def test_a_result_is_a_conflict_until_its_job_is_requested(phenotype, admin_api, resource):
    path = f"keywords/{phenotype.pk}/{resource}/"
    assert admin_api.get(path).status_code == 409
    assert admin_api.post(path).status_code == 202


@pytest.mark.slow
def test_related_words_are_returned_after_their_job(operator, phenotype, admin_api):
    path = f"keywords/{phenotype.pk}/related/"
    admin_api.post(path)
    run_queued_jobs(operator)
    assert set(admin_api.get(path).json()["words"]) == {"knee", "pain", "visit"}


def test_matches_are_paginated_with_totals_and_snippets(operator, phenotype, admin_api):
    admin_api.post(f"keywords/{phenotype.pk}/change/", add=["Café"])
    path = f"keywords/{phenotype.pk}/matches/"
    admin_api.post(path)
    run_queued_jobs(operator)
    body = admin_api.get(path, offset=1, limit=1).json()
    assert (body["affirmed"], body["only_denied"], body["terms"]["cafe"]) == (2, 2, 1)
    [match] = body["results"]
    assert match["affirmed"] is True
    [quote] = match["quotes"]
    assert (quote["start"], quote["phrase"], quote["negated"], quote["family"]) == (2, "Café", False, False)
