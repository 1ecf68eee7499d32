"""Running jobs in process, with a fault at a chosen progress report."""

from contextlib import suppress
from datetime import timedelta
from itertools import count

from django.db.models.functions import Now

from chartreview.jobs import queue, recovery
from chartreview.jobs.models import UNFINISHED_STATES, Job, JobState
from chartreview.jobs.runner import JobStoppedError, attempt_job
from tests.support.jobs import simulate_command_kill


class ProcessKilled(BaseException):
    """Passes every handler of the job runner, so the job's row stays as SIGKILL would leave it."""


def run_pending_jobs(study):
    """Run jobs in order until none is left. Only a training may fail, for lack of labels."""
    for _ in range(100):
        job = study.jobs.filter(state__in=UNFINISHED_STATES).order_by("pk").first()
        if job is None:
            return
        attempt_job(job.pk)
        job.refresh_from_db()
        assert job.state != JobState.FAILED or (job.kind == "train" and "No phenotype could be" in job.error), job.error
    raise AssertionError(f"The {job.kind} job never ends: {job.stage}")


def run_job(job, interruption):
    """Run `job` to its end and return it. `interruption` is None, or "kill" or "cancel" and a report's index."""
    if interruption:
        fault, report_index = interruption
        report_indexes = count()

        def raise_fault(*_):
            if next(report_indexes) == report_index:
                raise ProcessKilled if fault == "kill" else JobStoppedError

        with suppress(ProcessKilled):
            attempt_job(job.pk, raise_fault)
        _recover(Job.objects.get(pk=job.pk), fault)
    attempt_job(job.pk)
    job.refresh_from_db()
    return job


def _recover(job, fault):
    if not job.is_unfinished:
        return
    if fault == "cancel":
        queue.cancel_job(actor=job.actor, job=job)
    elif job.command_id:
        simulate_command_kill()
        recovery.cancel_orphaned_jobs()
    else:
        Job.objects.filter(pk=job.pk).update(due_at=Now() - timedelta(seconds=1))
        recovery.requeue_abandoned_jobs()
