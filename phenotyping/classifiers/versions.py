"""The differences between a model and its previous version."""

from dataclasses import dataclass
from typing import Self

from django.db.models import QuerySet

from chartreview.lib.intervals import IntervalEstimate
from phenotyping.classifiers.models import Prediction, TrainedModel
from phenotyping.classifiers.queries import build_flagged_condition, get_ready_models
from phenotyping.statistics.metrics import METRIC_TITLES

COMPARED_METRICS = ("auroc", "average_precision", "sensitivity", "ppv")


@dataclass
class VersionChanges:
    model: TrainedModel
    previous_model: TrainedModel

    @classmethod
    def for_model(cls, model: TrainedModel) -> Self | None:
        """Compare `model` with the latest earlier version that has been active, or else with the latest earlier one."""
        phenotype_models = get_ready_models(model.phenotype.study).filter(phenotype=model.phenotype)
        earlier_models = phenotype_models.filter(version__lt=model.version).order_by("version")
        previous_model = earlier_models.exclude(activated_at=None).last() or earlier_models.last()
        return cls(model, previous_model) if previous_model else None

    @property
    def metric_rows(self) -> list[tuple[str, IntervalEstimate, IntervalEstimate]]:
        """Each compared metric's title, previous estimate and current estimate."""
        return [
            (METRIC_TITLES[name], self.previous_model.get_metric(name), self.model.get_metric(name))
            for name in COMPARED_METRICS
        ]

    @property
    def can_compare_flags(self) -> bool:
        return not (self.model.ranks_only or self.previous_model.ranks_only)

    @property
    def shared_predictions(self) -> QuerySet[Prediction]:
        """The model's predictions for the charts that both versions have scored."""
        return self.model.predictions.filter(chart__in=self.previous_model.predictions.values("chart"))

    @property
    def newly_flagged(self) -> QuerySet[Prediction]:
        return _filter_flagged_only_by(self.model, self.previous_model)

    @property
    def newly_unflagged(self) -> QuerySet[Prediction]:
        return _filter_flagged_only_by(self.previous_model, self.model)


def _filter_flagged_only_by(model: TrainedModel, other_model: TrainedModel) -> QuerySet[Prediction]:
    """Return the predictions that `model` flags, for charts that `other_model` has scored and does not flag."""
    if model.ranks_only or other_model.ranks_only:
        return Prediction.objects.none()
    unflagged_by_other = other_model.predictions.exclude(build_flagged_condition(other_model.threshold))
    return model.predictions.filter(
        build_flagged_condition(model.threshold), chart__in=unflagged_by_other.values("chart")
    )
