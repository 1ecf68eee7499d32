"""The home page and the Models page."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_active_models
from phenotyping.statistics.sample import ScoredSample
from tests.support.studies import create_member


@pytest.fixture
def imported_model(trained_operator):
    """An active model that counts as imported, and whose stored metrics predate the labels."""
    model = get_active_models(trained_operator.study).first()
    TrainedModel.objects.filter(pk=model.pk).update(card={}, metrics={}, positives=0, negatives=0)
    return model


def test_the_home_page_summarises_the_study_for_an_admin(trained_operator, page_client):
    page = page_client.get_page("home").text
    assert "80 charts, 2 phenotypes and 120 settled labels" in page
    assert "27 charts</a>" in page


def test_the_home_page_shows_the_flagged_count_to_a_reviewer(trained_operator, create_client):
    client = create_client(create_member(trained_operator, "rita", "reviewer"))
    assert '<b class="big">27</b>' in client.get(reverse("home", args=[trained_operator.study.pk])).text


def test_the_models_page_shows_the_metrics_of_each_active_model(trained_operator, page_client):
    assert page_client.get_page("models").text.count("Finds 100% of cases") == 2


def test_the_models_page_requests_no_refresh_for_locally_trained_models(trained_operator, page_client):
    assert reverse("refresh-metrics", args=[trained_operator.study.pk]) not in page_client.get_page("models").text


def test_loading_the_models_page_neither_writes_nor_runs_a_bootstrap(imported_model, page_client, monkeypatch):
    page_client.get_page("home")  # The first request of a session may update the session.
    monkeypatch.delattr(ScoredSample, "generate_bootstrap_weights")
    with CaptureQueriesContext(connection) as queries:
        assert page_client.get_page("models").status_code == 200
    assert [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE"))] == []


def test_the_models_page_requests_the_current_metrics_of_an_imported_model(
    trained_operator, imported_model, page_client
):
    page = page_client.get_page("models").text
    assert page.count("Finds 100% of cases") == 1
    assert f'hx-post="{reverse("refresh-metrics", args=[trained_operator.study.pk])}"' in page
    assert page_client.post_page("refresh-metrics").text.count("Finds 100% of cases") == 2
