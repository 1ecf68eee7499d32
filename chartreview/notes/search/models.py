"""The record of which notes are indexed, and the index of measurements. The table `search_words` has no model."""

from django.db import models

from chartreview.notes.models import Note
from chartreview.studies.models import Study


class Coverage(models.Model):
    """The last indexed note of a study. All earlier notes are indexed, because imports publish one at a time."""

    study = models.OneToOneField(Study, models.CASCADE, primary_key=True, related_name="+")
    last_note_id = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Coverage {self.pk}"

    @classmethod
    def get_last_note_id(cls, study: Study) -> int:
        """Return the primary key of the last indexed note of `study`, or 0 if none is indexed."""
        return cls.objects.filter(study=study).values_list("last_note_id", flat=True).first() or 0


class IndexedQuantity(models.Model):
    """A name whose measurements are stored for a study's notes up to `last_note_id`. Its first comparison adds it."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=64, help_text="The SHA-256 of ComparisonTerm.quantity_key.")
    last_note_id = models.BigIntegerField(default=0)
    pending_comparison = models.TextField(blank=True, help_text="Set while a job has yet to index this name.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "digest"], name="unique_indexed_quantity")]

    def __str__(self) -> str:
        return f"Indexed quantity {self.pk}"


class IndexedValue(models.Model):
    """An affirmed measurement, which allows the values from `low` to `high`. It is deleted with its note."""

    quantity = models.ForeignKey(IndexedQuantity, models.CASCADE, related_name="indexed_values")
    note = models.ForeignKey(Note, models.CASCADE, related_name="+")
    chart_id = models.BigIntegerField(help_text="The note's chart, so that a search needs no join.")
    low = models.FloatField()
    high = models.FloatField()

    def __str__(self) -> str:
        return f"Indexed value {self.pk}"
