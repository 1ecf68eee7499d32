"""Rounds, with their participants, their charts (items) and each rater's worksheet for an item."""

from django.db import models
from django.utils import timezone

from annotations.phenotypes.models import Phenotype
from chartreview.notes.models import Chart
from chartreview.records.scope import NoteScope
from chartreview.studies.models import Study, User

MAX_ROUND_NAME_LENGTH = 100


class RoundPurpose(models.TextChoices):
    MAIN = "main", "Main"
    PILOT = "pilot", "Pilot"
    QUALIFYING = "qualifying", "Qualifying"


class SelectionMethod(models.TextChoices):
    RANDOM = "random", "Random sample"
    ACTIVE = "active", "Active learning"
    STRATIFIED = "stratified", "Prevalence"


class Round(models.Model):
    """A sample of charts and the raters who rate them. Only the ratings of main rounds become labels."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="rounds")
    name = models.CharField(max_length=MAX_ROUND_NAME_LENGTH)
    purpose = models.CharField(max_length=10, choices=RoundPurpose)
    selection = models.CharField(max_length=10, choices=SelectionMethod, db_default=SelectionMethod.RANDOM)
    ratings_per_chart = models.PositiveSmallIntegerField()
    share_rated_twice = models.FloatField(default=0)
    seed = models.BigIntegerField()
    size = models.PositiveIntegerField(help_text="The number of charts that were sampled at random.")
    default_inclusion_probability = models.FloatField(
        default=0, help_text="Applies to each chart without an InclusionProbability row."
    )
    last_chart_id = models.BigIntegerField(default=0, help_text="A chart with a higher id has inclusion probability 0.")
    assisted = models.BooleanField(help_text="Raters see model output, except on test charts.")
    keywords = models.BooleanField(help_text="The phenotypes' keywords are underlined.")
    senior = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", help_text="The reference rater of a qualifying round."
    )
    pass_kappa = models.FloatField(null=True)
    enrichment = models.JSONField(
        null=True, help_text="The rule and the share, if charts that meet it were oversampled."
    )
    note_scope = models.JSONField(default=dict)
    open = models.BooleanField(default=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name

    @property
    def scope(self) -> NoteScope:
        return NoteScope.from_json(self.note_scope)

    @property
    def is_main(self) -> bool:
        return self.purpose == RoundPurpose.MAIN

    @property
    def is_qualifying(self) -> bool:
        return self.purpose == RoundPurpose.QUALIFYING

    @property
    def is_strictly_blind(self) -> bool:
        """Whether every chart is treated as a test chart, which goes only to raters to whom it was never revealed."""
        return self.selection == SelectionMethod.STRATIFIED


class InclusionProbability(models.Model):
    """The probability that a main round sampled a chart, stored only if it differs from the round's default."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    chart = models.ForeignKey(Chart, models.CASCADE, related_name="+")
    probability = models.FloatField()

    def __str__(self) -> str:
        return f"Inclusion probability {self.pk}"


class Participant(models.Model):
    """A rater in a round. Leaving the round deletes this row and keeps their ratings."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="participants")
    user = models.ForeignKey(User, models.PROTECT, related_name="participations")
    passed = models.BooleanField(null=True, help_text="A qualifying round's verdict, once there is one.")
    kappa = models.FloatField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["round", "user"], name="one_place_a_round")]

    def __str__(self) -> str:
        return f"Participant {self.pk}"

    @property
    def is_admitted_by_admin(self) -> bool:
        return bool(self.passed) and (self.kappa is None or self.kappa < (self.round.pass_kappa or 0))


class RoundItem(models.Model):
    """A chart in a round, which needs `needed` ratings in total and `remaining` more.

    The first rating fixes `questions`. A phenotype that is added or redefined later gets a `follow_up` item.
    """

    round = models.ForeignKey(Round, models.CASCADE, related_name="items")
    chart = models.ForeignKey(Chart, models.CASCADE, related_name="items")
    needed = models.PositiveSmallIntegerField()
    remaining = models.PositiveSmallIntegerField()
    position = models.PositiveIntegerField(db_default=0, help_text="Raters get items in order of position, then id.")
    picked = models.BooleanField(db_default=False, help_text="Selected deliberately, outside the random sample.")
    follow_up = models.BooleanField(db_default=False)
    questions = models.JSONField(
        null=True, help_text="Maps each phenotype id to the meaning that is asked. Null asks every phenotype."
    )

    class Meta:
        indexes = [
            models.Index(fields=["round", "position", "id"], condition=models.Q(remaining__gt=0), name="items_to_do")
        ]

    def __str__(self) -> str:
        return f"Round item {self.pk}"

    def has_question(self, phenotype: Phenotype) -> bool:
        """Return whether this item asks about `phenotype` under its current meaning."""
        if phenotype.retired:
            return False
        if self.questions is None:
            return True
        return bool(self.questions.get(str(phenotype.pk)) == phenotype.current_definition.meaning)

    @staticmethod
    def build_questions(phenotypes: list[Phenotype]) -> dict[str, int]:
        """Return the value of `questions` that asks about `phenotypes` under their current meanings."""
        return {str(phenotype.pk): phenotype.current_definition.meaning for phenotype in phenotypes}


class Worksheet(models.Model):
    """One rater's work on one item: their claim on it, and their draft.

    `revision`, `editor` and `sequence` detect conflicting writes. See `annotations.rating.concurrency`.
    """

    item = models.ForeignKey(RoundItem, models.CASCADE, related_name="worksheets", db_index=False)
    rater = models.ForeignKey(User, models.PROTECT, related_name="worksheets")
    claimed_until = models.DateTimeField(null=True, help_text="Null once the worksheet is submitted or deferred.")
    deferred_at = models.DateTimeField(null=True)
    submitted_at = models.DateTimeField(null=True)

    draft = models.JSONField(null=True)
    revision = models.PositiveIntegerField(default=0)
    editor = models.CharField(max_length=64, blank=True, help_text="The id of the page load that wrote last.")
    sequence = models.PositiveIntegerField(default=0, help_text="That editor's count of its own writes.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["item", "rater"], name="one_worksheet_a_rater")]
        indexes = [models.Index(fields=["rater", "submitted_at"], name="worksheets_by_rater")]

    def __str__(self) -> str:
        return f"Worksheet {self.pk}"

    @property
    def has_unexpired_claim(self) -> bool:
        return self.claimed_until is not None and self.claimed_until > timezone.now()
