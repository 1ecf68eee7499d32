"""The definition and registry of job kinds."""

from dataclasses import dataclass

JOB_KINDS: dict[str, JobKind] = {}
"""Every kind by name. The module that defines a kind must be imported when its app loads."""


@dataclass(frozen=True)
class JobKind:
    """A kind of job. Creating one registers it in JOB_KINDS.

    Handlers are dotted paths and not functions, so that the web process never imports torch.
    """

    name: str
    """The value of `Job.kind`. It is stored, so changing it needs a data migration."""
    title: str
    handler: str
    """A function that takes a `JobRun`, writes only inside `run.transaction()`, and ends with `run.finish()`.
    It is called again after a crash, and must then reuse or delete what it had written."""
    cleanup_handler: str | None = None
    """A function that takes a failed or cancelled `Job` and deletes what it had written.
    It returns sentences that describe whatever stays changed, or None if nothing does."""
    is_long_running: bool = False
    """The job may take hours. A worker runs one such job at a time."""
    is_cpu_bound: bool = False
    """The job uses every CPU that it is given."""
    is_exclusive: bool = False
    """The later jobs of the study wait until the job has ended, whatever their lane."""
    last_request_wins: bool = False
    """The job may overwrite the result of an earlier one, so the requests A, B, A must not be merged into A, B."""

    def __post_init__(self) -> None:
        JOB_KINDS[self.name] = self
