"""Stored test-set evaluations and global explanations."""

from django.db import models

from annotations.phenotypes.models import Definition, Phenotype
from chartreview.notes.models import Chart
from chartreview.studies.models import User
from phenotyping.classifiers.models import TrainedModel
from phenotyping.statistics.sample import ScoredSample


class EvaluationState(models.TextChoices):
    """How an evaluation relates to the model, definition and threshold that are in use."""

    CURRENT = "current", "This model and threshold are in use"
    MODEL_DELETED = "model_deleted", "The model has been deleted"
    MODEL_INACTIVE = "model_inactive", "The model is not in use"
    MEANING_CHANGED = "meaning_changed", "The definition has changed meaning"
    THRESHOLD_CHANGED = "threshold_changed", "The threshold has changed"


class TestSetEvaluation(models.Model):
    """The permanent record of one evaluation on the test set. The study report counts these records.

    It outlives its model. `definition`, `threshold` and `chart_count` are null only in a record that was recovered
    from the audit trail.
    """

    __test__ = False  # pytest would otherwise collect a class with this name.

    phenotype = models.ForeignKey(Phenotype, models.CASCADE, related_name="evaluations")
    model = models.ForeignKey(TrainedModel, models.SET_NULL, null=True, related_name="evaluations")
    model_version = models.PositiveIntegerField()
    model_title = models.CharField(max_length=300, blank=True)
    definition = models.ForeignKey(
        Definition, models.RESTRICT, null=True, related_name="+", help_text="The one in force for the test labels."
    )
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    threshold = models.FloatField(null=True)
    chart_count = models.PositiveIntegerField(null=True, help_text="Includes charts that were deleted later.")
    metrics = models.JSONField(null=True, help_text="By name, each metric with its 95% interval.")
    metrics_chart_count = models.PositiveIntegerField(
        null=True, help_text="The number of charts behind `metrics`, which are out of date if fewer remain."
    )
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Test-set evaluation {self.pk}"

    @property
    def has_earlier_meaning(self) -> bool:
        return self.definition is not None and self.definition.meaning != self.phenotype.current_definition.meaning

    @property
    def state(self) -> EvaluationState:
        if self.model is None:
            return EvaluationState.MODEL_DELETED
        if not self.model.active:
            return EvaluationState.MODEL_INACTIVE
        if self.has_earlier_meaning:
            return EvaluationState.MEANING_CHANGED
        if self.threshold != self.model.threshold:
            return EvaluationState.THRESHOLD_CHANGED
        return EvaluationState.CURRENT

    def load_sample(self) -> ScoredSample:
        """Return the recorded labels and probabilities of the charts that still exist."""
        rows = self.charts.values_list("chart", "chart__patient", "positive", "probability", "weight")
        return ScoredSample.from_rows(rows)


class EvaluatedChart(models.Model):
    """One test chart's label and probability in an evaluation. Deleting the chart deletes this row."""

    evaluation = models.ForeignKey(TestSetEvaluation, models.CASCADE, related_name="charts")
    chart = models.ForeignKey(Chart, models.CASCADE, related_name="+")
    positive = models.BooleanField()
    probability = models.FloatField()
    weight = models.FloatField(help_text="The inverse of the chart's sampling probability.")

    def __str__(self) -> str:
        return f"Evaluated chart {self.pk}"


class GlobalExplanation(models.Model):
    """A model's feature weights, and its highest-ranked phrases in the positive training charts."""

    model = models.OneToOneField(TrainedModel, models.CASCADE, primary_key=True, related_name="global_explanation")
    features = models.JSONField(null=True, help_text="Rows of name, title and weight. Null for a neural network.")
    by_contribution = models.JSONField(help_text="Each an `explanations.RankedPhrase`, by summed contribution.")
    by_saliency = models.JSONField(null=True, help_text="The same by maximum saliency. Null without gradients.")

    def __str__(self) -> str:
        return f"Global explanation {self.pk}"
