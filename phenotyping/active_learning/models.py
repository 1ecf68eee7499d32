"""The state of an active learning round, and stored learning curves."""

from django.db import models

from annotations.phenotypes.models import Phenotype
from annotations.rounds.models import Round
from chartreview.jobs.models import Job
from phenotyping.classifiers.models import TrainedModel


class ActiveLearningRound(models.Model):
    """The phenotypes for which a round picks its charts, and the countdown to its next picking job."""

    round = models.OneToOneField(Round, models.CASCADE, primary_key=True, related_name="active_learning")
    phenotypes = models.ManyToManyField(Phenotype, related_name="+")
    charts_to_go = models.IntegerField(default=0, help_text="How many more must be settled before it picks again.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+", help_text="Its latest picking job.")

    def __str__(self) -> str:
        return f"Active learning round {self.pk}"


class LearningCurve(models.Model):
    """The average precision that a model's recipe reaches with increasing fractions of the training labels."""

    model = models.OneToOneField(TrainedModel, models.CASCADE, primary_key=True, related_name="curve")
    points = models.JSONField(help_text="Each a `learning_curves.LearningCurvePoint`.")
    gain = models.JSONField(null=True, help_text="In average precision, from half of the labels to all.")
    picked = models.PositiveIntegerField(help_text="Of the charts that it was measured on, those not drawn at random.")
    made_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"Learning curve {self.pk}"
