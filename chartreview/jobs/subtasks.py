"""Distribution of a job's subtasks over workers.

The job's own run claims subtasks one at a time, and so does a helper job on each idle worker. A subtask is claimed with
the token of a run, so it becomes claimable again when that run's lease expires.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial

from django.db.models import Exists, OuterRef, QuerySet

from chartreview.jobs import queue, recovery
from chartreview.jobs.identity import MACHINE_ID
from chartreview.jobs.kinds import JOB_KINDS, JobKind
from chartreview.jobs.models import UNFINISHED_STATES, ClaimableSubtask, Job, JobState, Worker
from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun, JobStoppedError

POLL_SECONDS = 0.1


def coordinate_subtasks[T: ClaimableSubtask](
    stage: ProgressStage, subtasks: QuerySet[T], helper_kind: JobKind
) -> Iterator[T]:
    """Yield the subtasks that the job's own run claims, and queue jobs of `helper_kind` for the others.

    The iteration ends when every subtask is complete, whichever run completed it.
    """
    run = stage.run
    while True:
        yield from claim_subtasks(run, subtasks, before_claim=partial(_enqueue_helpers, run, helper_kind))
        completed_fraction = get_completed_fraction(subtasks)
        if completed_fraction == 1:
            return
        run.report_progress("Waiting for the other workers", stage.get_overall_progress(completed_fraction))
        time.sleep(POLL_SECONDS)
        recovery.requeue_abandoned_jobs()


def claim_subtasks[T: ClaimableSubtask](
    run: JobRun, subtasks: QuerySet[T], *, before_claim: Callable[[int], None] | None = None
) -> Iterator[T]:
    """Claim and yield subtasks until none is claimable. Pass each to `complete_subtask` before requesting the next.

    `before_claim` receives the number of claimable subtasks before each claim.
    """
    is_claimed = Exists(Job.objects.filter(token=OuterRef("taken_by")))
    claimable_subtasks = subtasks.filter(~is_claimed, done=False).order_by("pk")
    while subtask := claimable_subtasks.first():
        if before_claim:
            before_claim(claimable_subtasks.count())
        # Compare-and-set, since another run may have claimed the subtask after it was read.
        unchanged_subtask = subtasks.filter(pk=subtask.pk, done=False, taken_by=subtask.taken_by)
        with run.transaction():
            was_claimed = unchanged_subtask.update(taken_by=run.job.token)
        if was_claimed:
            yield subtask


def complete_subtask(run: JobRun, subtask: ClaimableSubtask, **fields: object) -> None:
    """Mark `subtask` as done and set its `fields`.

    Call this in the transaction that stores the result. If `run` has lost its claim, JobStoppedError rolls that back.
    """
    claimed_subtask = type(subtask)._default_manager.filter(pk=subtask.pk, taken_by=run.job.token, done=False)
    if not claimed_subtask.update(done=True, **fields):
        raise JobStoppedError


def get_completed_fraction[T: ClaimableSubtask](subtasks: QuerySet[T]) -> float:
    subtask_count = subtasks.count()
    return subtasks.filter(done=True).count() / subtask_count if subtask_count else 1


def count_workers_sharing_cpus() -> int:
    """Return min(live workers on this machine, lanes with unfinished CPU-bound jobs), and at least 1."""
    worker_count = Worker.filter_alive().filter(machine=MACHINE_ID).count()
    if worker_count < 2:
        return 1
    cpu_bound_kinds = [name for name, kind in JOB_KINDS.items() if kind.is_cpu_bound]
    cpu_bound_jobs = Job.objects.filter(state__in=UNFINISHED_STATES, kind__in=cpu_bound_kinds)
    lane_count = cpu_bound_jobs.values("study", "lane").distinct().count()
    return max(1, min(worker_count, lane_count))


def _enqueue_helpers(run: JobRun, kind: JobKind, claimable_count: int) -> None:
    """Queue one helper for each other live worker that can get a subtask. A helper that failed is not replaced.

    This runs before every claim, so that a worker that starts late is also used.
    """
    required_count = min(Worker.filter_alive().count(), claimable_count) - 1
    if required_count <= 0:
        return
    existing_count = run.job.helpers.filter(kind=kind.name).exclude(state=JobState.DONE).count()
    for _ in range(required_count - existing_count):
        with run.transaction():
            queue.enqueue_helper_job(run.job, kind)
