"""The `scores` endpoint and the "Try a note" page, which score a text that is not in the study."""

import re
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from annotations.blinding import get_reveals
from chartreview.jobs import queue
from chartreview.jobs.models import Job, StagedChunk, Worker
from chartreview.jobs.runner import attempt_job
from chartreview.studies.models import AuditEvent
from phenotyping.scoring import posted_text
from tests.support.files import build_note_text
from tests.support.rating import open_round
from tests.support.studies import create_member, train_models
from tests.support.vocabularies import create_vocabulary

TEXT = "  🙂 Zebedee\r\ndrinks vodka daily."


@pytest.fixture(autouse=True)
def _immediate_worker(trained_operator, monkeypatch):
    """Run each job when it is queued. Afterwards, assert that the text is stored nowhere."""
    Worker.objects.create(name="worker", seen_at=timezone.now() + timedelta(days=1))
    monkeypatch.setattr(queue, "send_message", attempt_job)
    yield
    assert not StagedChunk.objects.exists()
    assert "Zebedee" not in repr([*Job.objects.values(), *AuditEvent.objects.values()])


def get_highlighted_text(highlight):
    return TEXT[highlight["start"] : highlight["end"]]


def get_probabilities(results):
    return {result["phenotype"]: result["probability"] for result in results}


def test_a_posted_text_gets_predictions_and_highlights_with_code_point_offsets(admin_api):
    alcohol, obesity = admin_api.post("scores/", text=TEXT).json()
    assert (alcohol["phenotype"], alcohol["positive"], obesity["positive"]) == ("Alcohol", True, False)
    assert get_highlighted_text(alcohol["highlights"][0]) in ("drinks vodka", "vodka daily", "drinks vodka daily")


def test_the_text_of_a_note_has_the_same_probabilities_as_its_chart(admin_api):
    scores = admin_api.post("scores/", text=build_note_text(63)).json()
    predictions = admin_api.get_results("predictions/", chart_id="n63")
    assert get_probabilities(scores) == pytest.approx(get_probabilities(predictions))


def test_scoring_the_text_of_a_note_records_a_reveal(admin_api):
    admin_api.post("scores/", text=build_note_text(63))
    assert get_reveals(admin_api.actor.user).count() == 1


def test_a_concept_model_highlights_its_concepts_in_the_text(trained_operator, admin_api):
    create_vocabulary(trained_operator, {"C1": "vodka", "C2": "obese"})
    train_models(trained_operator, "naive-bayes", "concepts")
    [highlight] = admin_api.post("scores/", text=TEXT).json()[0]["highlights"]
    assert get_highlighted_text(highlight) == "vodka"


def test_the_text_is_deleted_when_scoring_fails(admin_api, monkeypatch):
    monkeypatch.setattr("phenotyping.scoring.tasks.posted_text.Scorer", None)
    assert admin_api.post("scores/", text=TEXT).status_code == 503


def test_the_text_is_deleted_after_a_timeout(admin_api, monkeypatch):
    staged_chunks = []
    monkeypatch.setattr(queue, "send_message", lambda pk: staged_chunks.extend(StagedChunk.objects.filter(job=pk)))
    monkeypatch.setattr(posted_text, "RESULT_TIMEOUT_SECONDS", 0)
    assert "in time" in admin_api.post("scores/", text=TEXT).json()["detail"]
    assert [bytes(chunk.data).decode() for chunk in staged_chunks] == [TEXT]


def test_a_text_is_rejected_when_no_worker_is_running(admin_api):
    Worker.objects.all().delete()
    assert "No worker is running" in admin_api.post("scores/", text=TEXT).json()["detail"]


def test_a_text_is_rejected_when_too_many_are_pending(admin_api, monkeypatch):
    monkeypatch.setattr(posted_text, "MAX_PENDING_TEXTS", 0)
    assert admin_api.post("scores/", text=TEXT).status_code == 429


def test_a_blinded_rater_cannot_score_a_text(trained_operator, create_api_client):
    rater_api = create_api_client("ann", "rater", "reviewer")
    open_round(trained_operator, rater_api.actor, ratings_per_chart=1)
    assert rater_api.post("scores/", text=build_note_text(63)).status_code == 409


def test_the_page_highlights_a_pasted_text_and_shows_the_endpoints_probabilities(page_client, create_api_client):
    text = "\n🙂 <i>Zebedee</i>\ndrinks vodka daily."
    page = page_client.post_page("try-note", text=text.replace("\n", "\r\n"))
    panels = page.context["panels"]
    expected = get_probabilities(create_api_client("rita", "reviewer").post("scores/", text=text).json())
    assert {panel.phenotype.name: panel.prediction.probability for panel in panels} == expected
    assert panels[0].leading_phrase.excerpt.phrase in "drinks vodka daily"
    assert re.search(r"<mark data-marks[^>]*>(drinks|vodka)", page.text)
    assert "<i>" not in page.text
    assert "note-title" not in page.text


@pytest.mark.parametrize(
    ("text", "message"),
    [(" \r\n", "required"), ("x" * (posted_text.MAX_TEXT_LENGTH + 1), "at most")],
    ids=["blank", "long"],
)
def test_the_page_rejects_a_blank_or_overlong_text(page_client, text, message):
    assert message in page_client.post_page("try-note", text=text).context["form"].errors["text"][0]


def test_the_page_does_not_score_for_a_blinded_rater(trained_operator, create_client):
    rater = create_member(trained_operator, "ann", "rater", "reviewer")
    open_round(trained_operator, rater, ratings_per_chart=1)
    page = create_client(rater).post(reverse("try-note", args=[rater.study.pk]), {"text": build_note_text(63)})
    assert "a chart that you have yet to rate" in page.text
    assert "panels" not in page.context
