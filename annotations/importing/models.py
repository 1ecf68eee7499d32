"""What an import of labels or ratings records so that it can be undone in any order."""

from django.db import models

from annotations.labels.models import Dispute, Label
from annotations.phenotypes.models import Phenotype
from annotations.rating.models import Rating
from chartreview.notes.models import Import


class ImportedPhenotype(models.Model):
    """Links a phenotype that an import created to that import, and to each later one that names it."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="phenotype_links")
    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="import_links")

    def __str__(self) -> str:
        return f"Imported phenotype {self.pk}"


class RepeatedAnswer(models.Model):
    """An answer that `source` did not store, because an earlier import had. Exactly one of its targets is set."""

    source = models.ForeignKey(Import, models.CASCADE, related_name="repeated_answers")
    label = models.ForeignKey(Label, models.CASCADE, null=True, related_name="repeats")
    rating = models.ForeignKey(Rating, models.CASCADE, null=True, related_name="repeats")
    dispute = models.ForeignKey(Dispute, models.CASCADE, null=True, related_name="repeats")

    def __str__(self) -> str:
        return f"Repeated answer {self.pk}"
