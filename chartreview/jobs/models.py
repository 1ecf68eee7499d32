"""Jobs, their uploads and subtasks, and the workers that run them."""

from datetime import timedelta

from django.conf import settings
from django.db import models
from django.db.models.functions import Now
from django.utils import timezone

from chartreview.jobs.kinds import JOB_KINDS, JobKind
from chartreview.studies.access import Actor
from chartreview.studies.models import Channel, Role, Study, User


class JobState(models.TextChoices):
    QUEUED = "queued", "Waiting"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED_STATES = (JobState.QUEUED, JobState.RUNNING)
MAX_ATTEMPTS = 3
MIN_PROGRESS_FOR_ESTIMATE = 0.05


class Job(models.Model):
    """The authoritative state of one piece of background work. A Celery message carries only its primary key."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="jobs")
    kind = models.CharField(max_length=30)
    arguments = models.JSONField(default=dict)
    lane = models.CharField(max_length=60, help_text="A study's jobs in one lane run one at a time.")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    via = models.CharField(max_length=10, choices=Channel)
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="helpers", help_text="The job it helps.")

    state = models.CharField(max_length=10, choices=JobState, default=JobState.QUEUED, db_index=True)
    token = models.UUIDField(null=True, help_text="Names the one run that may write for this job.")
    due_at = models.DateTimeField(help_text="When the lease ends or, if queued, when to send the message again.")
    command_id = models.UUIDField(
        null=True, help_text="The command process that owns the job. No other runs it, and it ends with that."
    )
    has_committed = models.BooleanField(
        default=False, db_default=False, help_text="Whether a run has committed a transaction."
    )
    attempts = models.PositiveSmallIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True, help_text="The process that took it last.")

    stage = models.CharField(max_length=200, blank=True)
    progress = models.FloatField(default=0)
    curve = models.JSONField(default=list, help_text="The training loss so far.")
    report = models.JSONField(default=list, help_text="What happened, in sentences.")
    error = models.TextField(blank=True)

    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["study", "lane"],
                condition=models.Q(state=JobState.RUNNING),
                name="one_running_job_a_lane",
            )
        ]

    def __str__(self) -> str:
        return f"Job {self.pk}"

    @property
    def kind_spec(self) -> JobKind:
        return JOB_KINDS[self.kind]

    @property
    def actor(self) -> Actor:
        """The actor who requested the job, with every role, since roles were checked at the time of the request."""
        return Actor(self.study, self.user, Channel(self.via), frozenset(Role))

    @property
    def is_unfinished(self) -> bool:
        return self.state in UNFINISHED_STATES

    @property
    def elapsed_seconds(self) -> float | None:
        if self.started_at is None:
            return None
        return ((self.ended_at or timezone.now()) - self.started_at).total_seconds()

    @property
    def seconds_left(self) -> float | None:
        """A linear extrapolation from the progress so far, or None if there is too little to go by."""
        elapsed_seconds = self.elapsed_seconds
        if self.state != JobState.RUNNING or elapsed_seconds is None or self.progress < MIN_PROGRESS_FOR_ESTIMATE:
            return None
        return elapsed_seconds * (1 - self.progress) / self.progress


class StagedChunk(models.Model):
    """A chunk of a job's uploaded file, stored in the database so that workers need no shared disk."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="chunks")
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Chunk {self.pk}"


class ClaimableSubtask(models.Model):
    """The base of models whose rows are units of a job's work that any worker may claim. See `subtasks`."""

    taken_by = models.UUIDField(null=True, help_text="The token of a run. It is free again once no job holds that.")
    done = models.BooleanField(default=False)

    class Meta:
        abstract = True


class Subtask(ClaimableSubtask):
    """A subtask that is described entirely by JSON arguments. It is deleted when its job ends."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="subtasks")
    arguments = models.JSONField()

    def __str__(self) -> str:
        return f"Subtask {self.pk}"


class Worker(models.Model):
    """The heartbeat of a worker process."""

    name = models.CharField(max_length=300, unique=True)
    machine = models.CharField(max_length=300, blank=True)
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.name

    @classmethod
    def filter_alive(cls) -> models.QuerySet[Worker]:
        return cls.objects.filter(seen_at__gt=Now() - get_lease_duration() / 2)


def get_lease_duration() -> timedelta:
    """Return the length of a lease. Add it to `Now()`, the database's clock, because workers' clocks may differ."""
    return timedelta(seconds=settings.JOB_LEASE_SECONDS)
