"""Responses to a client that polls for a result that a job has yet to compute.

A view returns the stored result if there is one, and otherwise calls one of these functions. `jobs` selects the jobs
that compute the result, and `start_job` queues a new one.
"""

from collections.abc import Callable
from http import HTTPStatus

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from rest_framework.response import Response

from chartreview.jobs.models import Job, JobState, Worker
from chartreview.lib.exceptions import UserError


def render_pending_job(request: HttpRequest, jobs: QuerySet[Job], start_job: Callable[[], Job]) -> HttpResponse:
    """Return an htmx fragment that shows the job's stage and repeats `request`, or that shows why the job stopped.

    A failed or cancelled job is retried when the user opens the page again, and never by a poll.
    """
    is_poll = "waiting" in request.POST
    job = _get_or_start_job(jobs.order_by("pk").last(), start_job, retry=not is_poll)
    context = {"job": job, "workers": Worker.filter_alive().count()}
    return render(request, "chartreview/jobs/waiting.html", context)


def build_pending_response(jobs: QuerySet[Job], start_job: Callable[[], Job]) -> Response:
    """Return a 202 response that tells an API client to repeat its request, or raise the error of the last job.

    The API cannot distinguish a poll from a new request, so a failure is both reported and retried. A script therefore
    does not poll for ever, and its next request recovers from a transient fault.
    """
    last_job = jobs.order_by("pk").last()
    _get_or_start_job(last_job, start_job, retry=True)
    if last_job and last_job.error:
        raise UserError(last_job.error)
    return Response(status=HTTPStatus.ACCEPTED, headers={"Retry-After": "1"})


def _get_or_start_job(last_job: Job | None, start_job: Callable[[], Job], *, retry: bool) -> Job:
    """Return `last_job` if it is unfinished, or was unsuccessful and `retry` is false. Otherwise start a job."""
    # The caller found no result, so that of a successful job is out of date.
    if last_job is None or last_job.state == JobState.DONE:
        return start_job()
    if retry and not last_job.is_unfinished:
        return start_job()
    return last_job
