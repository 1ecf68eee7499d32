"""Running a job in a command's own process, with the same claim and lease as a worker."""

import sys
import threading
import time
from functools import partial

from django.db import Error, connection
from django.db.models.functions import Now

from chartreview.jobs import queue, recovery
from chartreview.jobs.models import Job, JobState, get_lease_duration
from chartreview.jobs.ordering import find_first_unblocked_job
from chartreview.jobs.runner import attempt_job
from chartreview.jobs.threads import run_background_thread
from chartreview.lib.exceptions import UserError
from chartreview.lib.termination import exit_on_termination

POLL_SECONDS = 0.5


class StagePrinter:
    """Prints each new stage of a command's job, and of the earlier jobs that it waits for."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._last_description = ""

    def print_stage(self, current_job: Job, stage: str, progress: float) -> None:
        description = stage
        if current_job != self._job:
            description = f"An earlier job, “{current_job.kind_spec.title}”: {stage}"
        if stage and description != self._last_description:
            self._last_description = description
            print(f"{progress:4.0%}  {description}", file=sys.stderr)


def run_in_foreground(job: Job, *, quiet: bool = False) -> None:
    """Return when `job` is done, printing its progress and, unless `quiet`, its report. Raise UserError if it fails.

    Queued jobs that block it are run first, so no worker is needed. If the command is interrupted, its own job is
    cancelled, and any other job that it was running is requeued.
    """
    try:
        with exit_on_termination(), run_background_thread(partial(_renew_lease_while_queued, job.pk)):
            _run_until_ended(job)
    except KeyboardInterrupt, SystemExit:
        if job.command_id:
            recovery.cancel_command_job(Job.objects.filter(pk=job.pk))
        raise
    if job.state != JobState.DONE:
        lasting_changes = [sentence for sentence in job.report if sentence != queue.NOTHING_CHANGED_MESSAGE]
        raise UserError(" ".join([job.error or "The job was cancelled.", *lasting_changes]))
    if not quiet:
        print(*job.report, sep="\n", file=sys.stderr)


def _run_until_ended(job: Job) -> None:
    printer = StagePrinter(job)
    while job.is_unfinished:
        next_job = find_first_unblocked_job(job)
        was_claimed = attempt_job(next_job.pk, partial(printer.print_stage, next_job))
        if not was_claimed:
            printer.print_stage(next_job, next_job.stage, next_job.progress)
            time.sleep(POLL_SECONDS)
            recovery.requeue_abandoned_jobs()
        try:
            job.refresh_from_db()
        except Job.DoesNotExist:
            raise UserError("The study has been erased.") from None


def _renew_lease_while_queued(job_id: int, stop_event: threading.Event) -> None:
    """Show other hosts that the command is alive while it waits for, or runs, an earlier job."""
    queued_job = Job.objects.filter(pk=job_id, state=JobState.QUEUED).exclude(command_id=None)
    while not stop_event.wait(get_lease_duration().total_seconds() / 4):
        try:
            if queued_job.exists():  # Unlike the update, this takes no write lock.
                queued_job.update(due_at=Now() + get_lease_duration())
        except Error:
            connection.close()
    connection.close()
