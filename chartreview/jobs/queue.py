"""The state transitions of a job other than its claim: queueing, retrying, cancelling and ending."""

import logging
import uuid
from collections.abc import Iterable
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.module_loading import import_string

from chartreview.jobs.command_locks import get_command_id
from chartreview.jobs.kinds import JobKind
from chartreview.jobs.models import MAX_ATTEMPTS, UNFINISHED_STATES, Job, JobState, StagedChunk, get_lease_duration
from chartreview.jobs.transactions import atomic_with_idle_timeout
from chartreview.lib.exceptions import UserError
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role, Study

RUN_JOB_TASK = "chartreview.run_job"
BROKER_UNAVAILABLE_MESSAGE = "The job queue cannot be reached. This starts when it is back"
ATTEMPTS_EXHAUSTED_MESSAGE = (
    f"It was given up after {MAX_ATTEMPTS} tries. Each time, its worker stopped or lost the database. "
    "The machine may be short of memory."
)
NOTHING_CHANGED_MESSAGE = "Nothing was changed."
PARTLY_DONE_MESSAGE = "What it had finished by then is kept."

logger = logging.getLogger(__name__)


@atomic_with_idle_timeout()
def enqueue_job(
    *,
    actor: Actor,
    kind: JobKind,
    lane: str,
    arguments: dict[str, Any] | None = None,
    upload: Iterable[bytes] | None = None,
    send: bool = True,
    defer_message: bool = False,
) -> Job:
    """Queue a job, or return an identical one that is still waiting for a worker.

    The jobs of a study that have the same `lane` run one at a time, in order. `upload` holds the chunks of a file that
    the handler reads with `JobRun.open_upload`.

    With `send=False`, a new job belongs to this process: the caller runs it, and it is cancelled if the process exits.
    With `defer_message=True`, the broker is not contacted, and a worker finds the job within one lease.
    """
    lock_study(actor.study)
    arguments = arguments or {}
    if upload is None:
        identical_job = _find_identical_job(actor.study, kind, arguments)
        if identical_job:
            return identical_job
    job = Job.objects.create(
        study=actor.study,
        kind=kind.name,
        lane=lane,
        arguments=arguments,
        user=actor.user,
        via=actor.via,
        command_id=None if send else get_command_id(),
        due_at=Now() + get_lease_duration(),
    )
    for chunk in upload or ():
        StagedChunk.objects.create(job=job, data=chunk)
    record_event(actor, "job.requested", job=job.pk, kind=kind.title)
    if send and not defer_message:
        _send_message_on_commit(job)
    return job


def enqueue_helper_job(job: Job, kind: JobKind) -> None:
    """Queue a job that works on the subtasks of `job`, in a lane of its own and with no audit event."""
    helper = job.helpers.create(
        study=job.study,
        kind=kind.name,
        lane=uuid.uuid4().hex,
        user=job.user,
        via=job.via,
        due_at=Now() + get_lease_duration(),
    )
    _send_message_on_commit(helper)


def send_message(job_id: int) -> None:
    """Notify the workers of a queued job. If the broker is unreachable, leave the job for the reconciler to resend."""
    from chartreview.celery import app  # Celery is slow to import, and most commands do not need it.

    try:
        with app.connection_for_write() as broker_connection:
            broker_connection.ensure_connection(max_retries=0)
            app.send_task(RUN_JOB_TASK, [job_id], connection=broker_connection)
    except Exception as error:  # Each broker transport raises its own exception types.
        logger.warning("The broker failed (%s). Job %s will be sent when it is back.", error, job_id)
        Job.objects.filter(pk=job_id, state=JobState.QUEUED).update(stage=BROKER_UNAVAILABLE_MESSAGE, due_at=Now())


@transaction.atomic
def cancel_job(*, actor: Actor, job: Job) -> None:
    actor.require_role(Role.ADMIN)
    if not end_job(Job.objects.filter(pk=job.pk), JobState.CANCELLED):
        raise UserError("This job has already ended.")
    record_event(actor, "job.cancelled", job=job.pk, kind=job.kind_spec.title)


@atomic_with_idle_timeout()
def retry_job(jobs: QuerySet[Job]) -> None:
    """Requeue the interrupted job that `jobs` selects, or fail it after MAX_ATTEMPTS."""
    was_requeued = jobs.filter(attempts__lt=MAX_ATTEMPTS).update(
        state=JobState.QUEUED, token=None, due_at=Now(), progress=0, stage="It was interrupted, and will resume"
    )
    if not was_requeued:
        end_job(jobs, JobState.FAILED, error=ATTEMPTS_EXHAUSTED_MESSAGE)


@atomic_with_idle_timeout()
def end_job(jobs: QuerySet[Job], state: JobState, **fields: Any) -> bool:
    """Give the unfinished job that `jobs` selects its final `state` and `fields`, and return whether there was one.

    The argument is a queryset so that its conditions, such as a run's token, are checked under the row lock. The token
    is cleared, so a run that is still in progress can no longer write.
    """
    job = jobs.filter(state__in=UNFINISHED_STATES).select_for_update(no_key=True).first()
    if job is None:
        return False
    Job.objects.filter(pk=job.pk).update(state=state, token=None, ended_at=timezone.now(), **fields)
    job.chunks.all().delete()
    job.subtasks.all().delete()
    if state != JobState.DONE:
        lasting_changes = _clean_up_unfinished_work(job)
        report = fields.get("report") or lasting_changes or [NOTHING_CHANGED_MESSAGE]
        Job.objects.filter(pk=job.pk).update(report=report)
    _end_helpers_on_commit(job)
    _notify_blocked_jobs_on_commit(job)
    return True


def _find_identical_job(study: Study, kind: JobKind, arguments: dict[str, Any]) -> Job | None:
    queued_jobs = study.jobs.filter(kind=kind.name, state=JobState.QUEUED).order_by("-pk")
    candidates = queued_jobs[:1] if kind.last_request_wins else queued_jobs
    return next((job for job in candidates if job.arguments == arguments and job.command_id is None), None)


def _clean_up_unfinished_work(job: Job) -> list[str] | None:
    """Run the cleanup handler of `job`, if it has one, and return sentences that describe what stays changed."""
    if job.kind_spec.cleanup_handler:
        lasting_changes: list[str] | None = import_string(job.kind_spec.cleanup_handler)(job)
        return lasting_changes
    return [PARTLY_DONE_MESSAGE] if job.has_committed else None


def _end_helpers_on_commit(job: Job) -> None:
    # Ending them now could deadlock, since a helper may be waiting for a lock that this transaction holds.
    for helper_id in job.helpers.filter(state__in=UNFINISHED_STATES).values_list("pk", flat=True):
        transaction.on_commit(partial(end_job, Job.objects.filter(pk=helper_id), JobState.DONE))


def _notify_blocked_jobs_on_commit(job: Job) -> None:
    """Resend the messages of the jobs that `job` blocked, since a worker discards a message that it cannot act on."""
    blocked_jobs = job.study.jobs.filter(state=JobState.QUEUED, command_id=None).order_by("pk")
    if not job.kind_spec.is_exclusive:
        blocked_jobs = blocked_jobs.filter(lane=job.lane)[:1]
    for blocked_job in blocked_jobs:
        _send_message_on_commit(blocked_job)


def _send_message_on_commit(job: Job) -> None:
    transaction.on_commit(partial(send_message, job.pk))
