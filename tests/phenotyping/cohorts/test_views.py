"""The search page and the cohort builder."""

import lxml.html
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from chartreview.studies.models import AuditEvent
from phenotyping.classifiers.queries import build_flagged_condition, get_active_models
from phenotyping.cohorts.models import Cohort
from phenotyping.cohorts.visible_cohort import VisibleCohort
from tests.support.forms import load_form
from tests.support.studies import create_member

EMPTY_BUILDER_DATA = {
    "match": "all",
    "phenotypes-TOTAL_FORMS": 0,
    "phenotypes-INITIAL_FORMS": 0,
    "attributes-TOTAL_FORMS": 0,
    "attributes-INITIAL_FORMS": 0,
}


@pytest.fixture
def builder_data(trained_operator):
    """The builder's fields for the 21 charts that probably have Alcohol and do not mention "obese"."""
    return EMPTY_BUILDER_DATA | {
        "name": "Likely",
        "search": "-obese",
        "phenotypes-TOTAL_FORMS": 1,
        "phenotypes-0-phenotype": trained_operator.study.phenotypes.get(name="Alcohol").pk,
        "phenotypes-0-status": "probability",
        "phenotypes-0-low": 50,
    }


def test_a_search_shows_its_size_and_escaped_snippets(labelled_operator, page_client):
    page = page_client.post_page("search", text='"drinks vodka" cafe')
    assert "27 charts of 27 patients" in page.text
    assert "&lt;b&gt;<mark>café</mark>&lt;/b&gt;" in page.text


def test_a_search_is_audited_but_its_text_is_in_no_url_or_audit_event(labelled_operator, page_client):
    [(url, _)] = page_client.post_page("search", text="vodka").redirect_chain
    assert AuditEvent.objects.filter(action="notes.searched").count() == 1
    assert "vodka" not in url
    assert "vodka" not in str(list(AuditEvent.objects.values()))


def test_the_url_of_a_search_does_not_work_for_another_user(labelled_operator, page_client, create_client):
    [(url, _)] = page_client.post_page("search", text="vodka").redirect_chain
    other_client = create_client(create_member(labelled_operator, "rob", "reviewer"))
    assert "no longer here" in other_client.get(url).text


def test_a_search_result_opens_at_its_matches_and_links_to_the_next_result(labelled_operator, page_client):
    search_context = page_client.post_page("search", text="vodka").context
    first_row, second_row = search_context["rows"][:2]
    context = page_client.get_page("chart", first_row.pk, search=search_context["navigation"].token).context
    note_text = context["displayed_chart"].notes[0].text
    assert context["initial_group"] == "search"
    assert context["next_chart_id"] == second_row.pk
    assert [note_text[mark.start : mark.end] for mark in context["marks"]] == ["vodka"]


def test_a_page_of_results_takes_no_more_queries_than_one_result(labelled_operator, page_client):
    def count_queries(text):
        with CaptureQueriesContext(connection) as queries:
            page_client.post_page("search", text=text)
        return len(queries)

    assert count_queries("n7") == count_queries("course")


def test_the_preview_counts_the_matching_charts(builder_data, page_client):
    assert ">21</b> charts" in page_client.post_page("preview-cohort", **builder_data).text


def test_two_cohorts_cannot_have_the_same_name(builder_data, page_client):
    page_client.post_page("new-cohort", **builder_data)
    assert "Another cohort has this name" in page_client.post_page("new-cohort", **builder_data).text


def test_editing_a_cohort_starts_from_its_criteria_and_selects_its_charts_again(builder_data, page_client):
    cohort = page_client.post_page("new-cohort", **builder_data).context["cohort"]
    assert 'name="phenotypes-0-low" value="50"' in page_client.get_page("edit-cohort", cohort.pk).text
    assert "27 charts" in page_client.post_page("edit-cohort", cohort.pk, **builder_data | {"search": ""}).text


def test_an_admin_can_delete_a_cohort(cohort, page_client):
    assert "The cohort is deleted" in page_client.post_page("delete-cohort", cohort.pk).text
    assert not Cohort.objects.exists()


@pytest.mark.parametrize(
    ("fields", "expected_error"),
    [
        ({"since": "2021-01-01", "until": "2020-01-01"}, "from the earlier"),
        ({"search": "a*"}, "at least 3 letters"),
        ({"phenotypes-TOTAL_FORMS": 1, "phenotypes-0-phenotype": 999}, "Phenotype: Select a valid choice"),
        ({"phenotypes-TOTAL_FORMS": "x"}, "could not be read"),
    ],
)
def test_the_builder_explains_invalid_criteria(page_client, fields, expected_error):
    assert expected_error in page_client.post_page("preview-cohort", **EMPTY_BUILDER_DATA | fields).text
    assert expected_error in page_client.post_page("new-cohort", **EMPTY_BUILDER_DATA | fields, name="Invalid").text


def test_the_builder_keeps_its_input_after_an_error(reviewer, create_client):
    client = create_client(reviewer)
    form = load_form(client, f"/studies/{reviewer.study.pk}/cohorts/new/", "Save the cohort")
    fields = {"name": "Low EF", "search": "EF <= low", "since": "2020-01-01", "phenotypes-0-status": "unlabelled"}
    page = form.submit(client, **fields).text
    assert "needs a number in digits after “&lt;=”" in page
    [returned_form] = lxml.html.fromstring(page).find_class("builder")
    assert fields.items() <= dict(returned_form.form_values()).items()


@pytest.mark.parametrize("filters", ["show=unflagged", "low=50", "show=flagged&high={midpoint:g}&order=rising"])
def test_a_cohort_made_from_a_filtered_list_has_the_charts_of_that_list(reviewer, create_client, filters):
    client = create_client(reviewer)
    model = get_active_models(reviewer.study).get(phenotype__name="Alcohol")
    flagged_predictions = model.predictions.filter(build_flagged_condition(model.threshold))
    percentages = [100 * prediction.probability for prediction in flagged_predictions]
    filters = filters.format(midpoint=(min(percentages) + max(percentages)) / 2)
    list_page = client.get(f"/studies/{reviewer.study.pk}/charts/?phenotype={model.phenotype_id}&{filters}")
    [builder_url] = lxml.html.fromstring(list_page.text).xpath("//a[.='Make a cohort of these charts']/@href")
    load_form(client, builder_url, "Save the cohort").submit(client, name="Filtered")
    expected = set(list_page.context["listing"].get_chart_ids())
    assert expected
    assert set(VisibleCohort(reviewer, Cohort.objects.get()).get_chart_ids()) == expected
