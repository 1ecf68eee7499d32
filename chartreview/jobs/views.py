"""The Jobs page, job cards and the health check."""

from http import HTTPStatus
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.db import Error
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from chartreview.jobs import queue
from chartreview.jobs.models import UNFINISHED_STATES, Job, JobState, Worker
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from chartreview.studies.shortcuts import redirect_back

JOBS_PER_PAGE = 30


@login_not_required
def check_health(request: HttpRequest) -> HttpResponse:
    """Respond with 200 if the database is reachable and a worker is alive, and otherwise with 503."""
    try:
        message = "ok" if Worker.filter_alive().exists() else "no worker"
    except Error:
        message = "no database"
    status = HTTPStatus.OK if message == "ok" else HTTPStatus.SERVICE_UNAVAILABLE
    return HttpResponse(message, status=status, content_type="text/plain")


@require_study_role(Role.ADMIN)
def list_jobs(request: HttpRequest, actor: Actor) -> HttpResponse:
    jobs = actor.study.jobs.filter(parent=None).select_related("user").order_by("-pk")
    context = {
        "page": Paginator(jobs, JOBS_PER_PAGE).get_page(request.GET.get("page")),
        "workers": Worker.filter_alive().count(),
    }
    return render(request, "chartreview/jobs/list.html", context)


@require_study_role(Role.ADMIN)
def show_job_progress(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    """Return the fragment that a job's card polls. Once the job has ended, tell htmx to refresh the whole page."""
    job = get_object_or_404(actor.study.jobs, pk=job_id)
    if not job.is_unfinished:
        # A page that has unsaved input is not refreshed, and shows this card instead.
        response = render(request, "chartreview/jobs/card.html", {"job": job})
        response["HX-Refresh"] = "true"
        return response
    context = {
        "job": job,
        "workers": Worker.filter_alive().count(),
        "helper_count": job.helpers.filter(state=JobState.RUNNING).count(),
    }
    return render(request, "chartreview/jobs/progress.html", context)


@require_study_role(Role.ADMIN)
@require_POST
def cancel_job(request: HttpRequest, actor: Actor, job_id: int) -> HttpResponse:
    queue.cancel_job(actor=actor, job=get_object_or_404(actor.study.jobs, pk=job_id))
    return redirect_back(request, actor)


def get_job_cards_context(jobs: QuerySet[Job]) -> dict[str, Any]:
    """Return the context of cards.html, which shows the unfinished `jobs` or, if there are none, the latest."""
    unfinished_jobs = list(jobs.filter(state__in=UNFINISHED_STATES).order_by("pk"))
    return {"jobs": unfinished_jobs or list(jobs.order_by("-pk")[:1]), "workers": Worker.filter_alive().count()}
