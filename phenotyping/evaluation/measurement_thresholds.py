"""The thresholds on measurements that a model uses, such as "LVEF at or below 32%"."""

from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from phenotyping.classifiers.models import ModelArtifact, TrainedModel
from phenotyping.engine.api import Classifier, EngineError, LearnedThreshold

OPERATOR_PHRASES = {"<": "below", "<=": "at or below", ">": "above", ">=": "at or above"}


class MeasurementThreshold(NamedTuple):
    bounds: list[LearnedThreshold]
    """One bound, or the lower and the upper bound of a keyword such as `25 <= BMI < 30`."""

    @property
    def threshold(self) -> LearnedThreshold:
        """The first of `bounds`, which differ only in their operators and cuts."""
        return self.bounds[0]

    @property
    def description(self) -> str:
        unit = self.threshold.unit
        suffix = unit if unit in ("", "%") else f" {unit}"
        phrases = [f"{OPERATOR_PHRASES[bound.operator]} {bound.cut:,.7g}{suffix}" for bound in self.bounds]
        return f"{self.threshold.name} {' and '.join(phrases)}"


def list_measurement_thresholds(model: TrainedModel) -> list[MeasurementThreshold]:
    """Return the thresholds of `model` by descending weight. A model whose weights are damaged has none."""
    if not model.capabilities.accepts_hints:
        return []
    thresholds: list[MeasurementThreshold] = []
    for bound in _load_thresholds(model.pk, model.created_at):
        if thresholds and _is_same_interval(thresholds[-1].bounds[-1], bound):
            thresholds[-1].bounds.append(bound)
        else:
            thresholds.append(MeasurementThreshold([bound]))
    return thresholds


def _is_same_interval(lower: LearnedThreshold, upper: LearnedThreshold) -> bool:
    """Return whether they bound one interval. `BMI > 40` and `BMI < 18` are two thresholds, whatever their weights."""
    is_interval = lower.operator.startswith(">") and upper.operator.startswith("<") and lower.cut <= upper.cut
    return is_interval and (lower.name, lower.weight) == (upper.name, upper.weight)


@lru_cache(maxsize=64)
def _load_thresholds(model_id: int, created_at: datetime) -> list[LearnedThreshold]:
    """`created_at` is part of the cache key, because a restored database can reuse a primary key."""
    artifacts = ModelArtifact.objects.filter(model=model_id, model__created_at=created_at)
    weights = artifacts.values_list("weights", flat=True).first()
    try:
        return Classifier.from_bytes(bytes(weights or b"")).list_thresholds()
    except EngineError:
        return []
