"""Synchronous scoring of a text that is not in the study: it is staged for a worker, and then deleted."""

import json
import time
from typing import Any

from django.db import transaction

from annotations.blinding import READER_ROLES, is_blinded, record_reveal
from chartreview.jobs.models import UNFINISHED_STATES, Job, JobState, Worker
from chartreview.jobs.queue import end_job, enqueue_job
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.formats.decoding import sanitize_text
from chartreview.notes.models import compute_digest
from chartreview.notes.queries import get_published_notes
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.models import Study
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_active_models
from phenotyping.scoring.jobs import SCORE_TEXT_JOB

MAX_TEXT_LENGTH = 200_000
RESULT_TIMEOUT_SECONDS = 60
POLL_INTERVAL_SECONDS = 0.05
MAX_PENDING_TEXTS = 4  # Each blocks one of the web server's threads.


class ScoringUnavailableError(UserError):
    status_code = 503


class TooManyTextsError(UserError):
    status_code = 429


def list_text_models(study: Study) -> list[TrainedModel]:
    """Return the active models that need only text. A posted text has no structured data."""
    return [model for model in get_active_models(study) if model.capabilities.reads_notes]


def score_text(*, actor: Actor, text: str) -> list[dict[str, Any]]:
    """Wait for a worker to score `text`, and return one result for each model, in the form of `ScoreSerializer`."""
    job = _enqueue_text(actor, text)
    try:
        scores = _wait_for_scores(job)
    finally:
        with transaction.atomic():
            end_job(Job.objects.filter(pk=job.pk), JobState.CANCELLED)
            job.delete()
    # Scoring the text of a stored note reveals the models' output for that note's chart.
    digest = compute_digest(sanitize_text(text))
    identical_notes = get_published_notes(actor.study, avoid_study_index=True).filter(digest=digest)
    record_reveal(actor, "predictions", identical_notes.values_list("chart", flat=True))
    return scores


@transaction.atomic
def _enqueue_text(actor: Actor, text: str) -> Job:
    actor.require_role(*READER_ROLES)
    if is_blinded(actor):
        raise ConflictError("The text could be a chart that you have yet to rate. Finish or leave your rounds first.")
    if not list_text_models(actor.study):
        raise ConflictError("The study has no active model that reads text. Train one first.")
    if not Worker.filter_alive().exists():
        raise ScoringUnavailableError("No worker is running, so nothing can be scored.")
    lock_study(actor.study)
    if Job.objects.filter(kind=SCORE_TEXT_JOB.name, state__in=UNFINISHED_STATES).count() >= MAX_PENDING_TEXTS:
        raise TooManyTextsError("Other texts are waiting to be scored. Try again in a moment.")
    return enqueue_job(actor=actor, kind=SCORE_TEXT_JOB, lane=SCORE_TEXT_JOB.name, upload=[text.encode()])


def _wait_for_scores(job: Job) -> list[dict[str, Any]]:
    deadline = time.monotonic() + RESULT_TIMEOUT_SECONDS
    while job.is_unfinished:
        if time.monotonic() > deadline:
            raise ScoringUnavailableError("No worker answered in time. The text has been deleted. Try again.")
        time.sleep(POLL_INTERVAL_SECONDS)
        job.refresh_from_db(fields=["state", "error"])
    if job.state != JobState.DONE:
        raise ScoringUnavailableError(job.error or "The scoring was cancelled.")
    return list(json.loads(bytes(job.chunks.get().data)))
