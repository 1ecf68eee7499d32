"""How a removal job ends, whether it finishes or is stopped: its audit event, purge, report and follow-up jobs."""

import time
from collections.abc import Callable, Sequence
from functools import wraps

from chartreview.jobs.models import Job
from chartreview.jobs.runner import JobRun
from chartreview.lib.formatting import format_count
from chartreview.notes.models import Import, Patient
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from phenotyping.erasure import checkpoints
from phenotyping.erasure.follow_up import queue_follow_up_jobs
from phenotyping.erasure.models import PendingPurge
from phenotyping.erasure.purging import purge_deleted_rows

MAX_PURGE_ATTEMPTS = 10
PARTLY_UNDONE_MESSAGE = "It is partly undone. Undo it again to finish."
MODEL_DATA_REMOVED_MESSAGE = "It had already deactivated models, or deleted word vectors or phrases."
ROUNDS_CLOSED_MESSAGE = "It had already closed any open rounds and deleted any phrase studies."
PURGE_DEFERRED_MESSAGE = (
    "A backup or an export was still reading, so the database’s files kept a copy of what was removed. "
    "A worker clears that copy as soon as the reading ends."
)


def resume_after_removal(handler: Callable[[JobRun], None]) -> Callable[[JobRun], None]:
    """Decorate a job handler that ends with `finish_removal`, so that a retry skips it once its target is deleted."""

    @wraps(handler)
    def run_job(run: JobRun) -> None:
        if "report" in run.job.arguments:
            _purge_and_finish(run)
        else:
            handler(run)

    return run_job


def finish_removal(
    run: JobRun, target: Import | Patient, action: str, *, remarks: Sequence[str] = (), **detail: str
) -> None:
    """Delete the emptied `target`, audit `action`, and finish the job with `remarks` at the end of its report."""
    with checkpoints.open_step_transaction(run):
        target.delete()
        removed_counts = _record_removal(run.job, action, **detail)
        report = [f"Removed {', '.join(removed_counts)}.", *remarks] if removed_counts else list(remarks)
        checkpoints.save_checkpoint(run, report=report or ["It had no note or answer to remove."])
    _purge_and_finish(run)


def handle_stopped_removal(job: Job) -> list[str]:
    """Audit a removal that was cancelled or failed, queue its follow-up jobs, and return its report."""
    changes = _record_stopped_removal(job)
    return [*changes, *queue_follow_up_jobs(job)]


def _record_stopped_removal(job: Job) -> list[str]:
    """Return sentences that describe what `job` had changed. If it had removed only a part, audit that."""
    if "report" in job.arguments:
        return ["The removal itself was already complete.", *job.arguments["report"]]
    round_changes = [ROUNDS_CLOSED_MESSAGE] if job.arguments.get("rounds_closed") else []
    if not job.arguments.get("removed") and not job.arguments.get("changed_model_data"):
        return round_changes
    removed_counts = _record_removal(job, "removal.stopped")
    source = job.study.imports.filter(pk=job.arguments.get("import")).first()
    if source and PARTLY_UNDONE_MESSAGE not in source.report:
        source.report.append(PARTLY_UNDONE_MESSAGE)
        source.save(update_fields=["report"])
    return [
        f"It had already removed {', '.join(removed_counts)}." if removed_counts else MODEL_DATA_REMOVED_MESSAGE,
        *round_changes,
        "Undo it again to finish." if source else "Erase again to finish.",
    ]


def _record_removal(job: Job, action: str, **detail: str) -> list[str]:
    """Audit `action` and schedule a purge. Return the formatted counts of deleted rows, such as "3 notes"."""
    counts_by_noun = job.arguments.get("removed", {})
    removed_counts = [format_count(count, noun) for noun, count in sorted(counts_by_noun.items())]
    record_event(job.actor, action, charts=job.arguments.get("charts", ()), removed=removed_counts, **detail)
    PendingPurge.objects.create(job=job)
    return removed_counts


def _purge_and_finish(run: JobRun) -> None:
    remarks = [] if _purge_with_retries(run) else [PURGE_DEFERRED_MESSAGE]
    with run.transaction():
        lock_study(run.job.study)
        run.finish([*run.job.arguments["report"], *remarks, *queue_follow_up_jobs(run.job)])


def _purge_with_retries(run: JobRun) -> bool:
    """Return whether the purge succeeded. If it did not, the reconciler retries it later."""
    for attempt_index in range(MAX_PURGE_ATTEMPTS):
        run.report_progress("Clearing the database’s own copies", 0.95)
        if purge_deleted_rows(vacuum=attempt_index == 0):
            return True
        time.sleep(checkpoints.STEP_PAUSE_SECONDS)
    return False
