"""Saved cohorts, their charts, and reviewers' decisions."""

from django.db import models

from annotations.phenotypes.models import Definition, Phenotype
from chartreview.notes.models import Chart
from chartreview.studies.models import Study, User
from phenotyping.classifiers.models import TrainedModel

MAX_NAME_LENGTH = 100
# The value of `Review.positive` for each decision.
REVIEW_DECISIONS = {"confirm": True, "reject": False, "withdraw": None}


class Cohort(models.Model):
    """The charts that met `criteria` at `filled_at`. They change only when the cohort is refreshed or edited."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="cohorts")
    name = models.CharField(max_length=MAX_NAME_LENGTH)
    criteria = models.JSONField()
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    filled_at = models.DateTimeField()
    partial = models.BooleanField(help_text="Whoever filled it was blind to some of the study's charts.")
    phenotype_states = models.JSONField(
        default=dict, help_text="By phenotype id, the `provenance.PhenotypeState` when it was filled."
    )
    search_outdated = models.BooleanField(
        default=False, help_text="It was filled by a release that could match other charts for its search."
    )

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "name"], name="one_cohort_a_name")]

    def __str__(self) -> str:
        return f"Cohort {self.pk}"


class CohortChart(models.Model):
    """A chart's membership of a cohort, with its rank in the cohort's order."""

    cohort = models.ForeignKey(Cohort, models.CASCADE, related_name="cohort_charts", db_index=False)
    chart = models.ForeignKey(Chart, models.CASCADE, related_name="cohort_charts")
    rank = models.PositiveIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cohort", "chart"], name="one_place_a_chart")]
        indexes = [models.Index(fields=["cohort", "rank", "chart"], name="places_in_order")]

    def __str__(self) -> str:
        return f"Cohort chart {self.pk}"


class Review(models.Model):
    """A decision made with model output in view, and so never a rating. A later one takes over as `current`."""

    chart = models.ForeignKey(Chart, models.CASCADE, related_name="reviews")
    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="reviews")
    definition = models.ForeignKey(Definition, models.RESTRICT, related_name="+", db_index=False)
    positive = models.BooleanField(null=True, help_text="Empty if it withdraws the decision before it.")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    model = models.ForeignKey(
        TrainedModel, models.SET_NULL, null=True, related_name="+", help_text="The one that was active."
    )
    last_note_id = models.BigIntegerField(help_text="The last of the chart's notes that this rests on.")
    current = models.BooleanField(default=True)
    # The replaced review never has a later `last_note_id` than this one, so it is never deleted without this one.
    replaces = models.ForeignKey(
        "self", models.DO_NOTHING, null=True, related_name="+", help_text="The review that undoing this one restores."
    )
    restored_by = models.ForeignKey(
        User,
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        help_text="Set if this row is a copy of an earlier review that an undo or a withdrawal restored.",
    )
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["phenotype", "chart"], condition=models.Q(current=True), name="one_current_review"
            )
        ]

    def __str__(self) -> str:
        return f"Review {self.pk}"

    @property
    def decision(self) -> str:
        return get_decision_name(self.positive)

    @property
    def is_effective(self) -> bool:
        """Whether it counts while it is current: it is no withdrawal, and was made under the current meaning."""
        return self.positive is not None and self.definition.meaning == self.phenotype.current_definition.meaning


class ReviewTrainingOptIn(models.Model):
    """Exists while an admin allows the study's reviews to be used as training labels."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="+")

    def __str__(self) -> str:
        return f"Review training opt-in of study {self.pk}"


def get_decision_name(positive: bool | None) -> str:
    return next(name for name, value in REVIEW_DECISIONS.items() if value is positive)
