"""The one Celery task, which runs the job that a message names.

A message that cannot be acted on is discarded. The job stays queued, and its message is sent again later.
"""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from django.db import Error, connection
from django.db.models import QuerySet

from chartreview.celery import app
from chartreview.jobs import queue
from chartreview.jobs.identity import PROCESS_NAME
from chartreview.jobs.kinds import JOB_KINDS
from chartreview.jobs.models import MAX_ATTEMPTS, Job, JobState, Worker
from chartreview.jobs.runner import attempt_job

LOCK_TIMEOUT_SECONDS = 0.2

logger = logging.getLogger(__name__)

# One long-running job uses all of a worker's CPUs. A second would slow both, and take a thread from short jobs.
_long_running_job_lock = threading.Lock()
# Jobs that crashed together make their final attempts one at a time, so that only the one that caused it fails.
_final_attempt_lock = threading.Lock()


@app.task(name=queue.RUN_JOB_TASK)
def run_job(job_id: int) -> None:
    try:
        job = Job.objects.filter(pk=job_id, state=JobState.QUEUED, command_id=None).first()
        if job:
            _run_or_defer(job)
    except Error as error:
        logger.warning("Job %s lost the database (%s), and will be tried again.", job_id, error)
    finally:
        connection.close()


def _run_or_defer(job: Job) -> None:
    with _try_acquire_locks(_list_required_locks(job)) as has_locks:
        was_claimed = has_locks and attempt_job(job.pk)
    if not has_locks:
        _defer_job(job)
    elif was_claimed and job.kind_spec.is_long_running:
        # This worker discarded the messages of other long-running jobs while it held the lock.
        for job_id in _filter_long_running_jobs(JobState.QUEUED).order_by("pk").values_list("pk", flat=True):
            queue.send_message(job_id)


def _defer_job(job: Job) -> None:
    """Leave `job` queued, and resend its message at once if another worker has no long-running job."""
    Job.objects.filter(pk=job.pk, state=JobState.QUEUED).update(stage="Waiting for a free worker")
    busy_worker_names = _filter_long_running_jobs(JobState.RUNNING).values("worker")
    if Worker.filter_alive().exclude(name=PROCESS_NAME).exclude(name__in=busy_worker_names).exists():
        queue.send_message(job.pk)


def _filter_long_running_jobs(state: JobState) -> QuerySet[Job]:
    kind_names = [name for name, kind in JOB_KINDS.items() if kind.is_long_running]
    return Job.objects.filter(kind__in=kind_names, state=state)


def _list_required_locks(job: Job) -> list[threading.Lock]:
    locks = []
    if job.kind_spec.is_long_running:
        locks.append(_long_running_job_lock)
    if job.attempts + 1 == MAX_ATTEMPTS:
        locks.append(_final_attempt_lock)
    return locks


@contextmanager
def _try_acquire_locks(locks: list[threading.Lock]) -> Iterator[bool]:
    """Yield whether all of `locks` were acquired, and release those that were after the block."""
    with ExitStack() as stack:
        for lock in locks:
            if not lock.acquire(timeout=LOCK_TIMEOUT_SECONDS):
                yield False
                return
            stack.callback(lock.release)
        yield True
