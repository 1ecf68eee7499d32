"""While a round could still assign a chart to a user, nothing shows them its ratings, label or model output."""

import re

import pytest

from annotations.blinding import get_charts_with_named_ratings, get_reveals
from annotations.rating import claims
from annotations.rating.models import Submission
from annotations.rounds.actions import add_rater, remove_rater
from chartreview.lib.exceptions import ConflictError
from chartreview.notes.models import Chart, Note, Patient
from phenotyping.exports.registry import EXPORTS
from tests.access import BLINDING_EXEMPT_URLS
from tests.annotations.helpers import ALCOHOL_PRESENT
from tests.support.parameters import skip_equivalent_queries
from tests.support.rating import open_round, rate_all_charts, rate_next_chart, submit_answers
from tests.support.studies import create_member
from tests.support.urls import build_url, get_url_arguments, list_routes, request_url

SECRET_CHART_ID = "secret-chart"
SECRET_COMMENT = "secret-comment"
# An echoed query parameter, which follows "=", is not a leak.
LEAK_PATTERN = re.compile(f"(?<!=){SECRET_CHART_ID}|{SECRET_COMMENT}".encode())
NOTE_EXPORTS = {"notes", "measurements", "concepts", "note_nlp"}


@pytest.fixture
def scenario(trained_operator):
    """A chart with model output, a label, two ratings and a dispute, and a third rating still to come."""
    ann = create_member(trained_operator, "ann", "rater")
    bob = create_member(trained_operator, "bystander", "rater")
    ada = create_member(trained_operator, "ada", "rater", "senior", "reviewer", "admin")
    round = open_round(trained_operator, ann, bob, size=1)
    rate_next_chart(ann, {"Alcohol": "present"}, comment=SECRET_COMMENT)
    chart = rate_next_chart(bob).item.chart
    for model in (Chart, Note):
        model.objects.filter(external_id=chart.external_id).update(external_id=SECRET_CHART_ID)
    Patient.objects.filter(pk=chart.patient_id).update(split="train")
    round.items.update(needed=3, remaining=1)
    add_rater(actor=trained_operator, round=round, user=ada.user)
    return ada, round, get_url_arguments(trained_operator.study, chart)


def list_revealing_queries(phenotype_id):
    """Return every query string that could select the secret chart."""
    cell = {"a": "ann", "b": "bystander", "row": "present", "column": "absent"}
    queries = [
        {"page": 1},
        {"page": 2},
        {"chart_id": SECRET_CHART_ID, "id": SECRET_CHART_ID, **cell},
        {"page_size": 1000},
    ]
    queries += [{}, {"chart_id": SECRET_CHART_ID}, cell]  # separately, since an endpoint rejects an unknown parameter
    for show in ("flagged", "unflagged"):
        queries += [{"phenotype": phenotype_id, "show": show, "page": page} for page in (1, 2)]
    queries += [{"group": group} for group in ("found", "missed", "mistaken", "cleared", "gained", "lost")]
    return queries


def is_leak(response, chart_id):
    redirect_url = response.get("Location", "") + response.get("HX-Redirect", "")
    return f"/charts/{chart_id}/" in redirect_url or bool(LEAK_PATTERN.search(response.body))


def find_leaking_urls(client, url_arguments):
    """Return the names of the URLs and exports that show the secret chart."""
    chart_id = url_arguments["chart"]
    url_names = set()
    for name, route in list_routes():
        if name in BLINDING_EXEMPT_URLS:
            continue
        if "table>" in route:
            for table_name in set(EXPORTS) - NOTE_EXPORTS:
                url = build_url(name, route, url_arguments | {"table": table_name})
                if is_leak(request_url(client, url, {}), chart_id):
                    url_names.add(f"{name} {table_name}")
        else:
            url = build_url(name, route, url_arguments)
            for query in skip_equivalent_queries(list_revealing_queries(url_arguments["phenotype"])):
                if is_leak(request_url(client, url, query), chart_id):
                    url_names.add(name)
    return url_names


@pytest.mark.slow
def test_no_page_endpoint_filter_or_export_unblinds_a_rater_who_is_also_an_admin(scenario, create_client):
    ada, round, url_arguments = scenario
    assert find_leaking_urls(create_client(ada), url_arguments) == set()
    assert not get_reveals(ada.user).filter(chart_id=url_arguments["chart"]).exists()

    remove_rater(actor=ada, round=round, user=ada.user)
    assert find_leaking_urls(create_client(ada), url_arguments) >= {
        *("charts", "chart", "find-chart", "chart-history", "agreement-cell", "adjudicate"),
        *("export ratings", "export labels", "export predictions"),
        *("api-predictions-list", "api-predictions-detail", "api-labels-list", "api-ratings-list"),
        *("api-charts-list", "api-charts-detail", "api-agreements-charts"),
    }


@pytest.mark.slow
def test_a_blind_labelling_page_holds_no_other_answer_and_no_model_output(scenario, create_client):
    ada, *_ = scenario
    page = create_client(ada).get(f"/studies/{ada.study.pk}/label/", follow=True)
    assert SECRET_CHART_ID in page.text
    assert SECRET_COMMENT not in page.text
    assert "<mark" not in page.text
    assert [question["answer"] for question in page.context["sheet"]["questions"]] == ["", ""]


@pytest.mark.slow
def test_user_who_saw_model_output_rates_as_assisted_and_gets_no_test_chart(trained_operator, create_client):
    ada = create_member(trained_operator, "ada", "rater", "reviewer")
    for chart in Chart.objects.filter(external_id__in=["n60", "n64"]):
        create_client(ada).get(f"/studies/{ada.study.pk}/charts/{chart.pk}/")
    open_round(trained_operator, ada, ratings_per_chart=1)
    assert set(rate_all_charts(ada)) == {f"n{number}" for number in range(60, 80)} - {"n64"}
    assert [submission.chart.external_id for submission in Submission.objects.filter(assisted=True)] == ["n60"]


@pytest.mark.slow
def test_assisted_round_shows_highlights_only_on_training_charts_and_prefills_no_answer(
    trained_operator, create_client
):
    ann = create_member(trained_operator, "ann", "rater")
    client = create_client(ann)
    open_round(trained_operator, ann, ratings_per_chart=1, assisted=True)
    highlighted_splits = set()
    while worksheet := claims.claim_next_worksheet(actor=ann):
        page = client.get(f"/studies/{ann.study.pk}/label/{worksheet.pk}/")
        assert not any(question["answer"] for question in page.context["sheet"]["questions"])
        if "<mark" in page.text:
            highlighted_splits.add(worksheet.item.chart.patient.split)
        submit_answers(ann, worksheet)
    assert highlighted_splits == {"train"}
    submission_rows = Submission.objects.values_list("chart__patient__split", "highlights_shown", "assisted")
    assert set(submission_rows) == {("train", True, True), ("test", False, False)}


def test_a_test_chart_cannot_be_amended_once_its_label_has_been_seen(team, create_client):
    ada = create_member(team.operator, "ada", "rater", "reviewer")
    open_round(team.operator, ada, ratings_per_chart=1)
    rate_all_charts(ada)
    worksheet = claims.get_own_worksheets(ada).get(item__chart__external_id="n4")
    create_client(ada).get(f"/studies/{ada.study.pk}/charts/{worksheet.item.chart_id}/")
    with pytest.raises(ConflictError, match="test chart"):
        submit_answers(ada, worksheet, {"Alcohol": "present"})


def test_senior_sees_no_rater_names_on_a_partly_rated_chart(team):
    open_round(team.operator, team.ann, team.bob, size=1)
    worksheet = rate_next_chart(team.ann, ALCOHOL_PRESENT)
    assert worksheet.item.chart not in get_charts_with_named_ratings(team.sam)
