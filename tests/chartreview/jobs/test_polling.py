"""When a request for a pending result starts a job."""

import pytest

from chartreview.jobs import queue
from chartreview.jobs.models import Job
from chartreview.jobs.polling import build_pending_response, render_pending_job
from chartreview.lib.exceptions import UserError

FIRST_REQUEST = {}
POLL = {"waiting": "1"}


@pytest.fixture
def create_job(enqueue_import, sent_job_ids):
    def create(state, error=""):
        Job.objects.filter(pk=enqueue_import().pk).update(state=state, error=error)

    return create


def test_a_page_starts_a_job_if_there_is_none(rf, enqueue_import):
    response = render_pending_job(rf.post("/", FIRST_REQUEST), Job.objects.all(), enqueue_import)
    assert Job.objects.count() == 1
    assert "hx-post" in response.text


@pytest.mark.parametrize(
    ("state", "data", "starts_job"),
    [
        ("queued", FIRST_REQUEST, False),
        ("running", FIRST_REQUEST, False),
        ("running", POLL, False),
        ("done", FIRST_REQUEST, True),
        ("done", POLL, True),
        ("failed", FIRST_REQUEST, True),
        ("failed", POLL, False),
        ("cancelled", FIRST_REQUEST, True),
        ("cancelled", POLL, False),
    ],
)
def test_a_page_starts_a_job_depending_on_the_last_one(rf, create_job, enqueue_import, state, data, starts_job):
    create_job(state)
    render_pending_job(rf.post("/", data), Job.objects.all(), enqueue_import)
    assert Job.objects.count() == 1 + starts_job


def test_a_page_shows_the_error_of_a_failed_job_and_stops_polling(rf, create_job, enqueue_import):
    create_job("failed", error="The model is damaged.")
    response = render_pending_job(rf.post("/", POLL), Job.objects.all(), enqueue_import)
    assert "The model is damaged." in response.text
    assert "hx-post" not in response.text


def test_repeated_api_requests_share_one_job(enqueue_import):
    for _ in range(2):
        response = build_pending_response(Job.objects.all(), enqueue_import)
        assert (response.status_code, response["Retry-After"]) == (202, "1")
    assert Job.objects.count() == 1


def test_the_api_reports_a_failure_once_and_retries(enqueue_import):
    queue.end_job(Job.objects.filter(pk=enqueue_import().pk), "failed", error="The model is damaged.")
    with pytest.raises(UserError, match="The model is damaged"):
        build_pending_response(Job.objects.all(), enqueue_import)
    assert build_pending_response(Job.objects.all(), enqueue_import).status_code == 202
    assert list(Job.objects.order_by("pk").values_list("state", flat=True)) == ["failed", "queued"]
