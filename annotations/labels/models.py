"""Labels and disputes. A question, which is a chart and a phenotype, has at most one current label or open dispute."""

from django.db import models

from annotations.phenotypes.models import Definition, Phenotype
from chartreview.notes.models import Chart, Import
from chartreview.studies.models import User

type Question = tuple[int, int]
"""A chart's primary key and a phenotype's primary key."""


class LabelSource(models.TextChoices):
    """The origin of a label, from the highest precedence to the lowest."""

    ADJUDICATION = "adjudication"
    AGREEMENT = "agreement"
    SINGLE_RATING = "single rating"
    IMPORT = "import"
    REVIEW = "assisted review"

    def list_equal_or_lower(self) -> list[str]:
        """Return the sources whose labels a label of this source may replace."""
        return LabelSource.values[LabelSource.values.index(self) :]


class Revocation(models.TextChoices):
    """How a senior revoked an adjudicated label."""

    AMENDED = "amended"
    UNDONE = "undone"


class Label(models.Model):
    """The settled answer for a chart and phenotype. A change appends a row, which becomes the `current` one."""

    chart = models.ForeignKey(Chart, models.CASCADE, related_name="labels")
    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="labels")
    definition = models.ForeignKey(Definition, models.RESTRICT, related_name="+", db_index=False)
    positive = models.BooleanField(null=True, help_text="Empty if a senior found it undeterminable.")
    reason = models.TextField(blank=True)
    source = models.CharField(max_length=15, choices=LabelSource)
    last_note_id = models.BigIntegerField(help_text="The last of the chart's notes that this rests on.")
    round = models.ForeignKey(
        "annotations.Round",
        models.RESTRICT,
        null=True,
        related_name="+",
        db_index=False,
        help_text="Its scope limits those notes.",
    )
    imported = models.ForeignKey(Import, models.CASCADE, null=True, related_name="+")
    assisted = models.BooleanField(db_default=False, help_text="Its senior had seen model output for the chart.")
    current = models.BooleanField(default=True)
    revocation = models.CharField(max_length=7, choices=Revocation, blank=True, db_default="")
    amended_label_id = models.BigIntegerField(null=True, help_text="The decision that undoing this one restores.")
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["phenotype", "chart"], condition=models.Q(current=True), name="one_current_label"
            )
        ]

    def __str__(self) -> str:
        return f"Label {self.pk}"

    @property
    def answer(self) -> str:
        return {True: "present", False: "absent", None: "undeterminable"}[self.positive]


class Dispute(models.Model):
    """A question that a senior must decide. While it is open, the chart has no current label for the phenotype."""

    chart = models.ForeignKey(Chart, models.CASCADE, related_name="disputes")
    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="disputes")
    cause = models.CharField(max_length=100)
    imported = models.ForeignKey(Import, models.SET_NULL, null=True, related_name="disputes")
    open = models.BooleanField(default=True)
    senior = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    claimed_until = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["phenotype", "chart"], condition=models.Q(open=True), name="one_open_dispute"
            )
        ]

    def __str__(self) -> str:
        return f"Dispute {self.pk}"
