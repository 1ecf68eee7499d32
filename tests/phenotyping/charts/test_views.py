"""The chart list and the chart page."""

import re

import pytest

from chartreview.notes.models import Chart
from chartreview.studies.models import AuditedChart
from tests.support.files import build_csv, build_note_text
from tests.support.studies import import_notes_csv, run_queued_jobs


@pytest.fixture
def flagged_query(trained_operator):
    return {"phenotype": trained_operator.study.phenotypes.first().pk, "show": "flagged"}


def test_the_list_shows_the_flagged_charts_by_descending_probability(flagged_query, page_client):
    rows = page_client.get_page("charts", **flagged_query).context["rows"]
    assert {row.chart_id for row in rows} == {f"n{number}" for number in range(0, 80, 3)}
    probabilities = [row.probability for row in rows]
    assert probabilities == sorted(probabilities, reverse=True)


def test_the_list_shows_the_top_phrase_of_each_flagged_chart(flagged_query, page_client):
    page = page_client.get_page("charts", **flagged_query)
    assert all("vodka" in "".join(row.top_phrase) for row in page.context["rows"])
    assert page.text.count("<mark>") == page.text.count("⚑") == 27


@pytest.mark.slow
def test_the_next_chart_links_follow_the_order_of_the_list(flagged_query, page_client):
    expected_ids = [row.pk for row in page_client.get_page("charts", **flagged_query).context["rows"]]
    next_ids = [page_client.get_page("chart", pk, **flagged_query).context["next_chart_id"] for pk in expected_ids]
    assert next_ids == [*expected_ids[1:], None]


@pytest.mark.slow
def test_the_chart_page_shows_the_attribution_once_a_job_has_computed_it(trained_operator, page_client):
    chart = Chart.objects.get(external_id="n63")
    phenotype = trained_operator.study.phenotypes.first()
    assert "Second opinion, word by word" in page_client.get_page("chart", chart.pk).text
    assert "HX-Redirect" not in page_client.post_page("second-opinion", chart.pk, phenotype.pk)
    run_queued_jobs(trained_operator)
    url = page_client.post_page("second-opinion", chart.pk, phenotype.pk)["HX-Redirect"]
    assert "Showing integrated gradients" in page_client.get(url).text


def test_opening_a_note_by_page_or_api_is_audited(trained_operator, page_client):
    chart = Chart.objects.get(external_id="n3")
    page_client.get_page("chart", chart.pk)
    assert page_client.get_page("api-notes-list", note_id="n3").json()["results"][0]["text"] == build_note_text(3)
    reads = AuditedChart.objects.filter(event__user__username="ada", event__action="notes.read").order_by("pk")
    assert list(reads.values_list("chart_id", "event__via")) == [(chart.pk, "page"), (chart.pk, "api")]


@pytest.mark.parametrize("url_name", ["home", "charts", "chart", "models", "api-predictions-list"])
def test_a_page_is_not_cached_and_makes_few_queries(
    trained_operator, page_client, django_assert_max_num_queries, url_name
):
    url_arguments = [Chart.objects.first().pk] if url_name == "chart" else []
    with django_assert_max_num_queries(30):
        response = page_client.get_page(url_name, *url_arguments)
    assert (response.status_code, response["Cache-Control"]) == (200, "no-store")


def test_an_exported_id_cannot_run_as_a_formula(operator, page_client):
    import_notes_csv(operator, build_csv(["note_id", "text"], ["=1+1", "@note"]))
    assert b"'=1+1,'=1+1,'=1+1," in page_client.get_page("export", "notes").getvalue()


def test_the_list_tags_a_chart_that_duplicates_an_earlier_one(operator, page_client):
    import_notes_csv(operator, b"note_id,text\nfirst,Same words\nother,Other words\ncopy,Same words\n")
    assert re.findall(r'>(\w+)</a> <span class="tag"', page_client.get_page("charts").text) == ["copy"]


def test_the_list_has_a_patient_column_only_if_a_chart_has_a_patient_id(operator, page_client):
    import_notes_csv(operator, b"note_id,text\nfirst,Some words\n")
    assert "<th>Patient</th>" not in page_client.get_page("charts").text
    import_notes_csv(operator, b"note_id,patient_id,text\nlast,p1,More words\n")
    assert "<th>Patient</th>" in page_client.get_page("charts").text
