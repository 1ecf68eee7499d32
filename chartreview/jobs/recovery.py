"""The reconciler, which uses the job rows to recover from lost messages and from processes that have died."""

import logging
import sqlite3
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from django.conf import settings
from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.dispatch import Signal

from chartreview.jobs import command_locks, queue
from chartreview.jobs.models import UNFINISHED_STATES, Job, JobState, Worker, get_lease_duration
from chartreview.jobs.transactions import atomic_with_idle_timeout
from chartreview.lib.outages import get_outage_message
from chartreview.studies.audit.recorder import record_event

COMMAND_STOPPED_MESSAGE = "The command that started it was stopped."
PASSES_PER_LEASE = 10

logger = logging.getLogger(__name__)

cleanup_due = Signal()
"""Sent at every pass of the reconciler, so that higher layers can delete their expired rows."""


def run_reconciler(stop_event: threading.Event, before_pass: Callable[[], object] = lambda: None) -> None:
    """Run at least one reconciler pass, and then one every few seconds until `stop_event` is set.

    Every worker does this, as does the `reconcile` command. They cannot conflict, because each update is conditional.
    """
    while True:
        try:
            before_pass()
            _run_reconciler_pass()
        except Exception as error:  # Recovery must continue after any failure.
            outage_message = get_outage_message(error) or ""
            logger.warning(
                "Reconciling failed, and will be tried again. %s", outage_message, exc_info=not outage_message
            )
            connection.close()
        if stop_event.wait(get_lease_duration().total_seconds() / PASSES_PER_LEASE):
            return


def requeue_abandoned_jobs() -> None:
    """Requeue each worker's job whose lease has expired, and cancel those of commands that have exited."""
    cancel_orphaned_jobs()
    abandoned_jobs = Job.objects.filter(state=JobState.RUNNING, due_at__lt=Now(), command_id=None)
    for job_id in abandoned_jobs.values_list("pk", flat=True):
        with atomic_with_idle_timeout():
            if _try_lock_job(abandoned_jobs, job_id):
                queue.retry_job(Job.objects.filter(pk=job_id))


def cancel_orphaned_jobs(**_: object) -> None:
    """Cancel the jobs of commands that have exited, which discards their unfinished rows."""
    command_jobs = Job.objects.filter(state__in=UNFINISHED_STATES).exclude(command_id=None)
    for command_id in command_locks.reap_exited_commands():
        for job_id in command_jobs.filter(command_id=command_id).values_list("pk", flat=True):
            cancel_command_job(Job.objects.filter(pk=job_id))
    expired_jobs = command_jobs.filter(due_at__lt=Now())
    for job in expired_jobs.only("command_id"):
        # A lock file that still exists is held: its command is alive, but is suspended or waiting for the database.
        if job.command_id and not command_locks.has_lock_file(job.command_id):
            with atomic_with_idle_timeout():
                if _try_lock_job(expired_jobs, job.pk):
                    cancel_command_job(Job.objects.filter(pk=job.pk))


@atomic_with_idle_timeout()
def cancel_command_job(jobs: QuerySet[Job]) -> None:
    """Cancel the job that `jobs` selects because its command has stopped, and record that in the audit trail."""
    if queue.end_job(jobs, JobState.CANCELLED, error=COMMAND_STOPPED_MESSAGE):
        job = jobs.get()
        record_event(job.actor, "job.interrupted", job=job.pk, kind=job.kind_spec.title)


def resend_overdue_messages() -> None:
    """Resend the message of each job that has been queued for a whole lease."""
    if not Worker.filter_alive().exists():
        return  # The messages would only accumulate in the broker.
    overdue_jobs = Job.objects.filter(state=JobState.QUEUED, due_at__lt=Now(), command_id=None)
    for job_id in overdue_jobs.order_by("pk").values_list("pk", flat=True):
        if overdue_jobs.filter(pk=job_id).update(due_at=Now() + get_lease_duration()):
            queue.send_message(job_id)


def prune_embedded_broker() -> None:
    """Delete delivered messages from the SQLite broker, which never does so itself."""
    if not settings.EMBEDDED_BROKER:
        return
    # The table does not exist until the broker is first used.
    with closing(sqlite3.connect(settings.EMBEDDED_BROKER)) as broker, suppress(sqlite3.OperationalError), broker:
        broker.execute("DELETE FROM kombu_message WHERE NOT visible")


def _run_reconciler_pass() -> None:
    Worker.objects.filter(seen_at__lt=Now() - get_lease_duration()).delete()
    requeue_abandoned_jobs()
    resend_overdue_messages()
    prune_embedded_broker()
    cleanup_due.send(None)
    (settings.HOME / "tmp" / "reconciled").touch()  # The health check in docker-compose.yml reads its age.


def _try_lock_job(jobs: QuerySet[Job], job_id: int) -> bool:
    """Lock the job if it still matches `jobs` and is not locked, and return whether that succeeded.

    A locked row belongs to a run that is either writing, or hung and about to lose its connection.
    """
    return jobs.filter(pk=job_id).select_for_update(no_key=True, skip_locked=True).first() is not None
