"""Prevalence surveys and their frozen sampling frames."""

from django.db import models

from annotations.phenotypes.models import Phenotype
from annotations.rounds.models import Round
from chartreview.notes.models import Chart


class Survey(models.Model):
    """The design of a prevalence round. It copies the details of its model, which may later be pruned or erased."""

    round = models.OneToOneField(Round, models.CASCADE, primary_key=True, related_name="survey")
    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="surveys")
    model_version = models.PositiveIntegerField()
    model_title = models.CharField(max_length=300)
    threshold = models.FloatField()
    by_patient = models.BooleanField(help_text="Whether further charts are rated, so that patients can be counted.")

    def __str__(self) -> str:
        return f"Survey {self.pk}"


class SamplingFrameChart(models.Model):
    """A chart in a survey's population. Ascending primary keys give the fixed order of each patient's charts."""

    survey = models.ForeignKey(Survey, models.CASCADE, related_name="frame", db_index=False)
    chart = models.ForeignKey(Chart, models.CASCADE, related_name="+")
    last_note_id = models.BigIntegerField()
    score = models.FloatField(null=True)
    band = models.PositiveSmallIntegerField(help_text="A `statistics.allocation.ScoreBand`.")
    known = models.BooleanField(help_text="It had a label, or belonged to another round, and so could not be drawn.")
    position = models.PositiveIntegerField(null=True, help_text="In the round, if it was drawn.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["survey", "chart"], name="one_place_in_a_frame")]

    def __str__(self) -> str:
        return f"Sampling frame chart {self.pk}"
