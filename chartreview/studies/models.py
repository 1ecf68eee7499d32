"""The models of studies, members, accounts and the audit trail."""

from django.contrib.auth.models import AbstractUser
from django.db import models
from django.utils import timezone

MAX_STUDY_NAME_LENGTH = 100


class Role(models.TextChoices):
    RATER = "rater"
    SENIOR = "senior"
    REVIEWER = "reviewer"
    ADMIN = "admin"


class ChartUnit(models.TextChoices):
    """Which notes form one chart."""

    NOTE = "note", "One note"
    ENCOUNTER = "encounter", "All notes of an encounter"
    PATIENT = "patient", "All notes of a patient"


class Channel(models.TextChoices):
    """The interface through which an action was requested."""

    PAGE = "page"
    API = "api", "API"
    COMMAND = "command"


class User(AbstractUser):
    """An account. Its row holds all that a request needs for authentication, so the checks cost no extra query."""

    totp_secret = models.CharField(max_length=32, blank=True, default="", db_default="")
    totp_step = models.BigIntegerField(
        default=0, db_default=0, help_text="Of the last code used, so that none works twice."
    )
    provider_identity = models.CharField(
        max_length=64, null=True, blank=True, unique=True, help_text="A hash of issuer and subject."
    )
    session_epoch = models.PositiveIntegerField(default=0, db_default=0, help_text="Raising it ends every session.")

    def get_session_auth_hash(self) -> str:
        return f"{super().get_session_auth_hash()}:{self.session_epoch}"

    @property
    def has_second_factor(self) -> bool:
        return bool(self.totp_secret)

    @property
    def can_sign_in(self) -> bool:
        return self.has_usable_password() or self.provider_identity is not None


class Study(models.Model):
    name = models.CharField(max_length=MAX_STUDY_NAME_LENGTH, unique=True)
    unit = models.CharField(max_length=10, choices=ChartUnit, default=ChartUnit.NOTE)
    requires_second_factor = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class Member(models.Model):
    """A user's roles in a study. A removed member keeps the row, with no roles."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="members")
    user = models.ForeignKey(User, models.PROTECT, related_name="memberships")
    rater = models.BooleanField(default=False)
    senior = models.BooleanField(default=False)
    reviewer = models.BooleanField(default=False)
    admin = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "study"], name="one_membership")]

    def __str__(self) -> str:
        return f"Member {self.pk}"

    @property
    def roles(self) -> list[Role]:
        return [role for role in Role if getattr(self, role)]


class Token(models.Model):
    """An API token. Only the hash of its key is stored."""

    user = models.ForeignKey(User, models.PROTECT, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    second_factor = models.BooleanField(default=False, help_text="Made after a second factor, or by the operator.")
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_on = models.DateField(null=True)

    def __str__(self) -> str:
        return f"Token {self.pk}"


class Link(models.Model):
    """A single-use invitation or password reset link. A user has at most one, and redeeming it deletes it."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    issuer = models.ForeignKey(User, models.CASCADE, null=True, related_name="+", help_text="Null for the operator.")
    issuer_second_factor = models.BooleanField()
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Link {self.pk}"


class RecoveryCode(models.Model):
    """The hash of a single-use code that replaces a TOTP code."""

    user = models.ForeignKey(User, models.CASCADE, related_name="recovery_codes")
    digest = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"Recovery code {self.pk}"


class Attempt(models.Model):
    """A recent authentication attempt that failed or is being verified. `secret` names the kind of credential."""

    secret = models.CharField(max_length=10)
    account = models.CharField(max_length=64, help_text="Hashed, since people type passwords where the name goes.")
    network = models.CharField(max_length=50)
    at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Attempt {self.pk}"


class FormSubmission(models.Model):
    """A form submission that is running, or that made a change recently. See `idempotency`."""

    digest = models.CharField(max_length=64, unique=True)
    encrypted_response = models.TextField(default="", help_text="Empty while the first request is running.")
    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    def __str__(self) -> str:
        return f"Form submission {self.pk}"


class AuditEvent(models.Model):
    """One change or one read of patient data. `user` is null for the operator or a worker.

    Triggers keep this table and `AuditedChart` append-only. SQLite drops them when a migration rebuilds a table, so
    such a migration must create them again: see `audit.triggers`.
    """

    at = models.DateTimeField(auto_now_add=True)
    study = models.ForeignKey(Study, models.PROTECT, null=True, related_name="events")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="events")
    via = models.CharField(max_length=10, choices=Channel)
    address = models.CharField(max_length=45, blank=True, default="", db_default="")
    action = models.CharField(max_length=40)
    detail = models.JSONField(default=dict)

    def __str__(self) -> str:
        return self.action


class AuditedChart(models.Model):
    """A chart that an event concerned. `chart_id` is not a foreign key, so that the row can outlive the chart."""

    event = models.ForeignKey(AuditEvent, models.PROTECT, related_name="charts")
    chart_id = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return f"Chart {self.chart_id} in event {self.event_id}"
