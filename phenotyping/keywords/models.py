"""The cache of each term's mention counts."""

from django.db import models

from chartreview.studies.models import Study


class TermCount(models.Model):
    """The mentions of one term in a study's notes. It is a cache, so it can be deleted and recomputed at any time."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="term_counts", db_index=False)
    term = models.TextField()
    last_note_id = models.BigIntegerField(help_text="Notes with a higher primary key are not counted yet.")
    counts = models.BinaryField(help_text="An array of phenotyping.keywords.counting.COUNT_DTYPE.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["study", "term"], name="unique_term_count")]

    def __str__(self) -> str:
        return f"Term count {self.pk}"
