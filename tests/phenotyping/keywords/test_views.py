"""The page of keyword matches."""

import pytest

from chartreview.notes.models import Chart, Patient
from chartreview.studies.models import AuditedChart
from phenotyping.erasure.actions import erase_patient
from phenotyping.keywords.actions import request_keyword_count
from tests.support.files import build_csv
from tests.support.rating import open_round
from tests.support.studies import import_notes_csv, run_queued_jobs


@pytest.fixture
def counted_phenotype(operator, phenotype):
    request_keyword_count(actor=operator, phenotype=phenotype)
    run_queued_jobs(operator)
    return phenotype


def list_matches(page_client, phenotype):
    return [(row.chart_id, row.is_affirmed) for row in page_client.get_page("keywords", phenotype.pk).context["rows"]]


def get_chart_pk(external_id):
    return Chart.objects.get(external_id=external_id).pk


def recount_keywords(operator, page_client, phenotype):
    page_client.post_page("await-matches", phenotype.pk)
    run_queued_jobs(operator)
    return page_client.get_page("keywords", phenotype.pk).context["keyword_counts"]


def test_charts_without_an_affirmed_mention_are_listed_last(counted_phenotype, page_client):
    expected = [("often", True), ("once", True), ("denies", False), ("mother", False)]
    assert list_matches(page_client, counted_phenotype) == expected


def test_the_page_shows_snippets_with_their_assertion_status(counted_phenotype, page_client):
    html = page_client.get_page("keywords", counted_phenotype.pk).text
    assert "<mark>Alcoholic</mark>" in html
    assert "About a relative" in html
    assert "not probabilities" in html


def test_the_listed_charts_are_audited_as_read(counted_phenotype, page_client):
    rows = page_client.get_page("keywords", counted_phenotype.pk).context["rows"]
    audited_pks = AuditedChart.objects.filter(event__action="notes.read").values_list("chart_id", flat=True)
    assert set(audited_pks) == {row.pk for row in rows}


def test_the_chart_page_navigates_the_ranking_and_marks_the_mentions(counted_phenotype, page_client):
    context = page_client.get_page("chart", get_chart_pk("once"), keywords=counted_phenotype.pk).context
    assert context["previous_chart_id"] == get_chart_pk("often")
    assert context["next_chart_id"] == get_chart_pk("denies")
    assert [(mark.start, mark.end) for mark in context["marks"]] == [(14, 23)]


def test_blinded_charts_are_omitted_from_the_list_and_the_navigation(operator, counted_phenotype, page_client):
    round = open_round(operator, page_client.get_page("home").wsgi_request.actor, ratings_per_chart=1)
    round.items.exclude(chart__external_id="once").delete()
    assert [chart_id for chart_id, _ in list_matches(page_client, counted_phenotype)] == ["often", "denies", "mother"]
    context = page_client.get_page("chart", get_chart_pk("often"), keywords=counted_phenotype.pk).context
    assert context["next_chart_id"] == get_chart_pk("denies")


def test_counts_are_extended_to_new_notes(operator, counted_phenotype, page_client):
    import_notes_csv(operator, build_csv(["note_id", "text"], ["new", "Vodka at night."]))
    assert "Not every note has been read" in page_client.get_page("keywords", counted_phenotype.pk).text
    assert recount_keywords(operator, page_client, counted_phenotype) == [("vodka", 2)]


def test_erasing_a_patient_deletes_the_counts(operator, counted_phenotype, page_client):
    import_notes_csv(operator, build_csv(["note_id", "text"], ["new", "Vodka at night."]))
    run_queued_jobs(operator)
    erase_patient(actor=operator, patient=Patient.objects.get(external_id="often"))
    run_queued_jobs(operator)
    assert not operator.study.term_counts.exists()
    assert recount_keywords(operator, page_client, counted_phenotype) == [("vodka", 1)]


@pytest.mark.slow
def test_corrupt_word_vectors_are_retrained(operator, phenotype, page_client):
    operator.study.vectors.create(characters=10**6, data=b"damaged", widespread=b"")
    assert page_client.get_page("keywords", phenotype.pk).context["related_words"] is None
    page_client.post_page("await-related", phenotype.pk)
    run_queued_jobs(operator)
    assert "Add knee" in page_client.post_page("await-related", phenotype.pk).text
