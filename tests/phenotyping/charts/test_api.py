"""The `charts` endpoint."""

import pytest

from annotations.blinding import get_reveals
from tests.support.files import build_note_text
from tests.support.studies import run_queued_jobs

pytestmark = pytest.mark.usefixtures("trained_operator")


def test_charts_are_paginated_in_import_order_with_few_queries(admin_api, django_assert_max_num_queries):
    with django_assert_max_num_queries(16):
        first_page = admin_api.get("charts/", page_size=50).json()
    second_page = admin_api.client.get(first_page["next"]).json()
    chart_ids = [chart["chart_id"] for chart in first_page["results"] + second_page["results"]]
    assert chart_ids == [f"n{number}" for number in range(80)]


def test_a_chart_has_its_settled_labels(admin_api):
    [chart] = admin_api.get_results("charts/", chart_id="n0")
    assert chart["labels"][0] == {"phenotype": "Alcohol", "positive": True, "source": "import"}


def test_listing_charts_records_a_reveal_of_each(admin_api):
    admin_api.get("charts/", page_size=1000)
    assert get_reveals(admin_api.actor.user).count() == 80


@pytest.mark.parametrize("positive", [True, False])
def test_the_predictions_of_charts_match_the_predictions_endpoint(admin_api, positive):
    charts = admin_api.get_results("charts/", page_size=1000)
    predictions = [prediction for chart in charts for prediction in chart["predictions"]]
    expected_predictions = admin_api.get_results("predictions/", positive=positive, page_size=1000)
    prediction_ids = {prediction["id"] for prediction in predictions if prediction["positive"] == positive}
    assert prediction_ids == {prediction["id"] for prediction in expected_predictions}


@pytest.mark.slow
def test_attributions_are_returned_once_a_single_job_has_computed_them(trained_operator, admin_api):
    run_queued_jobs(trained_operator)
    [chart] = admin_api.get_results("charts/", chart_id="n63")
    url = f"charts/{chart['id']}/attributions/"
    assert [admin_api.post(url, phenotype="Alcohol").status_code for _ in range(2)] == [202, 202]
    assert len(run_queued_jobs(trained_operator)) == 1
    highlight = admin_api.post(url, phenotype="Alcohol").json()[0]
    assert build_note_text(63)[highlight["start"] : highlight["end"]] in ("drinks", "vodka", "daily")
