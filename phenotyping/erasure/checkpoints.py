"""The short transactions of a removal job, and the progress that each one saves in `Job.arguments`.

| Key | Value |
|---|---|
| `removed` | The number of deleted rows, by noun |
| `changed_model_data` | True once a model was deactivated, or word vectors or phrases were deleted |
| `rounds_closed` | True once a study erasure has closed the rounds |
| `remarks` | Sentences for the end of the report |
| `report` | The finished report. Once it is present, only the purge is left to do |
"""

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from chartreview.jobs.runner import JobRun
from chartreview.studies.actions import lock_study

# A writer that waits for SQLite's lock retries every 0.1 seconds, and would starve if steps followed more closely.
STEP_PAUSE_SECONDS = 0.11


@contextmanager
def open_step_transaction(run: JobRun) -> Iterator[None]:
    """Run the block in a transaction that locks the study, and then pause so that other writers get a turn."""
    start_time = time.monotonic()
    with run.transaction():
        lock_study(run.job.study)
        yield
    time.sleep(min(STEP_PAUSE_SECONDS, time.monotonic() - start_time))


def save_checkpoint(run: JobRun, **values: object) -> None:
    """Store `values` in the job's row. Call it in the step's transaction, so that it survives any interruption."""
    run.job.arguments |= values
    run.claimed_job.update(arguments=run.job.arguments)


def add_removed_counts(run: JobRun, counts: Mapping[str, int]) -> None:
    totals = Counter(run.job.arguments.get("removed")) + Counter(counts)
    save_checkpoint(run, removed=dict(totals))


def add_remarks(run: JobRun, remarks: list[str]) -> None:
    """Append `remarks` to the saved ones. Duplicates are dropped, since a resumed job may repeat a step."""
    all_remarks = [*run.job.arguments.get("remarks", ()), *remarks]
    save_checkpoint(run, remarks=list(dict.fromkeys(all_remarks)))
