"""One attempt at a job: claiming it, renewing its lease, and writing only while the claim is held."""

import logging
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import IO

from django.db import Error, IntegrityError, connection
from django.db.models import Exists, F, QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django.utils.module_loading import import_string

from chartreview.jobs import queue
from chartreview.jobs.command_locks import get_command_id
from chartreview.jobs.identity import PROCESS_NAME
from chartreview.jobs.models import Job, JobState, get_lease_duration
from chartreview.jobs.ordering import filter_blocking_jobs
from chartreview.jobs.threads import run_background_thread
from chartreview.jobs.transactions import atomic_with_idle_timeout
from chartreview.lib.exceptions import UserError
from chartreview.lib.gc_tuning import freeze_imported_objects
from chartreview.lib.outages import DATABASE_UNAVAILABLE_MESSAGE, get_outage_message

HEARTBEAT_SECONDS = 0.5
INITIAL_STAGE = "Starting"

type ProgressCallback = Callable[[str, float], None]

logger = logging.getLogger(__name__)

shutting_down = threading.Event()
"""Set when the worker is stopping. Every run then stops at its next progress report."""


class JobStoppedError(Exception):
    """The job was cancelled or reassigned to another worker, or this worker is shutting down."""


class JobRun:
    """One attempt at a claimed job, and the interface through which its handler reports progress and writes.

    `job.token` is a fencing token. Every write checks it, so a run that has lost its claim can change nothing.
    """

    def __init__(self, job: Job, on_progress: ProgressCallback | None = None) -> None:
        self.job = job
        self.curve: list[float] = []
        """The training loss so far. A handler may append to it, and the heartbeat saves it."""
        self._stage = INITIAL_STAGE
        self._progress = 0.0
        self._on_progress = on_progress
        self._claim_lost = threading.Event()

    @property
    def claimed_job(self) -> QuerySet[Job]:
        """A queryset that matches the job for as long as this run holds the claim."""
        return Job.objects.filter(pk=self.job.pk, token=self.job.token)

    def report_progress(self, stage: str, progress: float) -> None:
        """Record `stage` and `progress` (0 to 1), or raise JobStoppedError if the run must stop.

        This makes no query, so it can be called at every step.
        """
        if self._claim_lost.is_set() or shutting_down.is_set():
            raise JobStoppedError
        self._stage = stage
        self._progress = max(self._progress, progress)
        if self._on_progress:
            self._on_progress(stage, self._progress)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the block in a transaction, or raise JobStoppedError if the claim is lost."""
        with atomic_with_idle_timeout():
            # This update also locks the row, so the job cannot be cancelled until the commit.
            if not self._renew_lease():
                raise JobStoppedError
            yield
            self._renew_lease(has_committed=True)

    def finish(self, report: list[str]) -> None:
        """Mark the job as done. Call this in the transaction that publishes its result, so that happens only once."""
        if not queue.end_job(self.claimed_job, JobState.DONE, progress=1, report=report):
            raise JobStoppedError

    @contextmanager
    def open_upload(self) -> Iterator[IO[bytes]]:
        """Yield a temporary file that holds the job's upload."""
        with tempfile.TemporaryFile() as file:
            # One query per chunk, because behind a connection pooler `iterator` loads every row into memory.
            for chunk_id in self.job.chunks.order_by("pk").values_list("pk", flat=True):
                file.writelines(self.job.chunks.filter(pk=chunk_id).values_list("data", flat=True))
            file.seek(0)
            yield file

    def send_heartbeats(self, stop_event: threading.Event) -> None:
        """Renew the lease and save the progress until `stop_event` is set. This runs on a thread of its own."""
        while not stop_event.wait(HEARTBEAT_SECONDS):
            try:
                if not self._renew_lease():
                    self._claim_lost.set()
            except Error:
                logger.warning("Job %s could not renew its lease.", self.job.pk)
                connection.close()
        connection.close()

    def release_claim(self) -> None:
        """Requeue the job because this process is stopping. The job is not at fault, so the attempt is not counted."""
        self.claimed_job.update(state=JobState.QUEUED, token=None, due_at=Now(), attempts=F("attempts") - 1)

    def _renew_lease(self, **fields: object) -> bool:
        """Extend the lease, save the progress and `fields`, and return whether the claim is still held."""
        updated_count = self.claimed_job.update(
            due_at=Now() + get_lease_duration(),
            stage=self._stage,
            progress=self._progress,
            curve=self.curve.copy(),
            **fields,
        )
        return updated_count > 0


def claim_job(job_id: int) -> Job | None:
    """Mark a queued job as running under a new token and return it, or return None if it cannot be claimed.

    At most one of any concurrent callers succeeds, and none does while an earlier job blocks this one.
    """
    queued_jobs = Job.objects.filter(pk=job_id, state=JobState.QUEUED)
    job = queued_jobs.first()
    if job is None:
        return None
    if job.command_id and job.command_id != get_command_id():
        return None
    token = uuid.uuid4()
    with suppress(IntegrityError):  # Another job of the lane is running.
        queued_jobs.filter(~Exists(filter_blocking_jobs(job))).update(
            state=JobState.RUNNING,
            token=token,
            worker=PROCESS_NAME,
            stage=INITIAL_STAGE,
            due_at=Now() + get_lease_duration(),
            started_at=timezone.now(),
            attempts=F("attempts") + 1,
        )
    claimed_job = Job.objects.select_related("study", "user").filter(pk=job_id, token=token).first()
    if claimed_job is None:
        queued_jobs.update(stage="Waiting for an earlier job of this study")
    return claimed_job


def attempt_job(job_id: int, on_progress: ProgressCallback | None = None) -> bool:
    """Claim the job, run its handler and record any failure. Return whether the job was claimed."""
    job = claim_job(job_id)
    if job is None:
        return False
    run = JobRun(job, on_progress)
    try:
        with run_background_thread(run.send_heartbeats):
            handler = _import_handler(job.kind_spec.handler)
            handler(run)
    except JobStoppedError:
        run.release_claim()  # This has an effect only at shutdown, since the claim is otherwise already lost.
    except KeyboardInterrupt, SystemExit:
        run.release_claim()
        raise
    except UserError as error:
        queue.end_job(run.claimed_job, JobState.FAILED, error=str(error))
    except Exception as error:
        logger.exception("Job %s failed.", job.pk)
        _retry_or_fail(run, error)
    return True


def _retry_or_fail(run: JobRun, error: Exception) -> None:
    connection.close()  # It may be broken.
    message = get_outage_message(error)
    if message == DATABASE_UNAVAILABLE_MESSAGE:
        queue.retry_job(run.claimed_job)
        return
    if message is None:
        # The exception's own message may contain note text.
        message = f"Something unexpected went wrong ({type(error).__name__}). The server's log says where."
    queue.end_job(run.claimed_job, JobState.FAILED, error=message)


def _import_handler(dotted_path: str) -> Callable[[JobRun], None]:
    module_name = dotted_path.rpartition(".")[0]
    with nullcontext() if module_name in sys.modules else freeze_imported_objects():
        handler: Callable[[JobRun], None] = import_string(dotted_path)
    return handler
