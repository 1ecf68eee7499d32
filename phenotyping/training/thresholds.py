"""Choosing and saving the threshold at which a model reaches a target sensitivity or PPV."""

import numpy as np

from chartreview.lib.exceptions import UserError
from phenotyping.classifiers.models import TARGET_METRICS, TrainedModel
from phenotyping.classifiers.samples import get_picked_chart_ids, load_training_sample, refresh_metrics
from phenotyping.statistics.curves import ThresholdCurve


def find_target_threshold(model: TrainedModel, metric: str, target: float) -> float:
    """Return the threshold at which `metric` reaches `target` on the training set. Raise UserError if there is none."""
    if model.ranks_only:
        raise UserError(f"{model} had too few labels to be validated, so it has no threshold.")
    sample = load_training_sample(model)
    if not model.capabilities.is_trainable or model.needs_validation or not sample.has_enough_cases:
        raise UserError(
            "A threshold needs probabilities for enough labelled charts. A shared model is validated first."
        )
    # A model already gave the picked charts high scores, so they would overstate its sensitivity.
    random_sample = sample.select(~np.isin(sample.chart_ids, list(get_picked_chart_ids(model.phenotype))))
    if not random_sample.has_enough_cases:
        raise UserError(
            "A target needs five present and five absent among the training charts that were drawn at random. "
            "Label a random sample first."
        )
    threshold = ThresholdCurve(random_sample).find_threshold(metric, target)
    if threshold is None:
        raise UserError(f"No threshold reaches a {TARGET_METRICS[metric]} of {100 * target:g}% on the training charts.")
    return threshold


def apply_threshold_target(model: TrainedModel, metric: str, target: float) -> None:
    """Save the threshold at which `metric` reaches `target`. Raise UserError if there is none."""
    save_threshold(model, find_target_threshold(model, metric, target), metric=metric, target=target)


def save_threshold(model: TrainedModel, threshold: float, *, metric: str = "", target: float | None = None) -> None:
    """Save `threshold` with the target for which it was chosen, if any, and recompute the metrics of `model`."""
    model.threshold = threshold
    model.target_metric = metric
    model.target_value = target
    model.save(update_fields=["threshold", "target_metric", "target_value"])
    refresh_metrics(model)
