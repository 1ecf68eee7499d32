"""The labelled charts, with their weights, on which a model is calibrated and evaluated.

A picked chart was chosen by active learning or added to a prevalence round, and not drawn at random. Its sampling
weight is 0.
"""

from collections.abc import Collection, Mapping

from django.db.models import F, QuerySet

from annotations.labels.models import Label
from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.models import Phenotype
from annotations.rounds.weights import compute_sampling_weights
from chartreview.lib.db.expressions import ValueList
from chartreview.notes.duplicates.models import DuplicateChart
from chartreview.notes.models import Split
from chartreview.studies.models import Study
from phenotyping.classifiers.models import ModelArtifact, TrainedModel
from phenotyping.engine.api import PROVISIONAL_PATIENT_LIMIT, SELECTED_CHART_WEIGHT
from phenotyping.statistics.metrics import estimate_metrics
from phenotyping.statistics.sample import SampleRow, ScoredSample

NEGLIGIBLE_WEIGHT = 1e-6  # Calibration does not accept a weight of 0.


def load_training_sample(model: TrainedModel) -> ScoredSample:
    """Return the out-of-fold predictions of a locally trained `model`, or else its predictions for today's labels."""
    if model.is_trained_locally:
        return ScoredSample.from_rows(ModelArtifact.objects.values_list("held_out", flat=True).get(model=model))
    return ScoredSample.from_rows(list_scored_labels(model, Split.TRAIN))


def refresh_metrics(model: TrainedModel) -> None:
    """Recompute and save the training-set metrics of `model` at its current threshold."""
    sample = load_training_sample(model)
    model.metrics = estimate_metrics(sample, model.threshold)
    if not model.is_trained_locally:
        model.positives = sample.positive_count
        model.negatives = sample.negative_count
    model.save(update_fields=["metrics", "positives", "negatives"])


def list_scored_labels(model: TrainedModel, split: Split, excluded_chart_ids: Collection[int] = ()) -> list[SampleRow]:
    """Return a row for each chart in `split` that has a settled label and a prediction by `model`.

    A chart that has gained notes since it was labelled is omitted, because the model has read more than the raters.
    """
    phenotype = model.phenotype
    labels = get_settled_labels(phenotype.study).filter(
        phenotype=phenotype,
        chart__patient__split=split,
        chart__predictions__model=model,
        chart__predictions__last_note_id=F("last_note_id"),
    )
    scored_labels = list(labels.values_list("chart", "chart__patient", "positive", "chart__predictions__probability"))
    sampling_weights = compute_sampling_weights(phenotype.study, phenotype)
    weights = _get_chart_weights(phenotype, [chart_id for chart_id, *_ in scored_labels], sampling_weights)
    rows = [
        SampleRow(chart_id, patient_id, bool(positive), probability, weight)
        for (chart_id, patient_id, positive, probability), weight in zip(scored_labels, weights, strict=True)
    ]
    if split == Split.TRAIN:
        return filter_representative_rows(phenotype, rows)
    return [row for row in rows if sampling_weights.get(row.chart_id) != 0 and row.chart_id not in excluded_chart_ids]


def filter_representative_rows(phenotype: Phenotype, rows: list[SampleRow]) -> list[SampleRow]:
    """Return `rows` without the picked charts, unless too few charts of either class would remain."""
    picked_chart_ids = get_picked_chart_ids(phenotype)
    random_rows = [row for row in rows if row.chart_id not in picked_chart_ids]
    return random_rows if _has_enough_cases([row.label for row in random_rows]) else rows


def get_picked_chart_ids(phenotype: Phenotype) -> set[int]:
    weights = compute_sampling_weights(phenotype.study, phenotype)
    return {chart_id for chart_id, weight in weights.items() if weight == 0}


def get_training_weights(phenotype: Phenotype, chart_ids: list[int]) -> list[float]:
    """Return the weight of each of `chart_ids` in calibration and in the choice of the threshold."""
    return _get_chart_weights(phenotype, chart_ids, compute_sampling_weights(phenotype.study, phenotype))


def get_test_labels(study: Study) -> QuerySet[Label]:
    return get_settled_labels(study).filter(chart__patient__split=Split.TEST)


def find_leaked_test_charts(model: TrainedModel) -> set[int]:
    """Return the ids of the labelled test charts that duplicate a chart on which `model` was trained.

    Training excludes the duplicates of the test charts that exist at the time, so these were imported afterwards.
    """
    if not model.is_trained_locally:
        return set()
    test_labels = get_test_labels(model.phenotype.study).filter(phenotype=model.phenotype)
    test_duplicates = DuplicateChart.objects.filter(chart__in=test_labels.values("chart"))
    memberships = list(test_duplicates.values_list("chart", "group_key"))
    if not memberships:
        return set()
    label_ids = ModelArtifact.objects.values_list("label_ids", flat=True).get(model=model)
    training_charts = Label.objects.filter(pk__in=ValueList(label_ids)).values("chart")
    training_keys = set(DuplicateChart.objects.filter(chart__in=training_charts).values_list("group_key", flat=True))
    return {chart_id for chart_id, group_key in memberships if group_key in training_keys}


def _get_chart_weights(
    phenotype: Phenotype, chart_ids: list[int], sampling_weights: Mapping[int, float]
) -> list[float]:
    """Return the sampling weight of each of `chart_ids`, with a positive weight in place of 0 for the picked charts.

    That weight is a fraction of the smallest other one, and is negligible once the random charts have enough cases.
    """
    weights = [sampling_weights.get(chart_id, 1.0) for chart_id in chart_ids]
    if all(weights):
        return weights
    random_weights = {chart_id: weight for chart_id, weight in zip(chart_ids, weights, strict=True) if weight}
    labels = get_settled_labels(phenotype.study).filter(phenotype=phenotype).values_list("chart", "positive")
    random_labels = [bool(positive) for chart_id, positive in labels if chart_id in random_weights]
    fraction = NEGLIGIBLE_WEIGHT if _has_enough_cases(random_labels) else SELECTED_CHART_WEIGHT
    picked_weight = fraction * min(random_weights.values(), default=1)
    return [weight or picked_weight for weight in weights]


def _has_enough_cases(labels: list[bool]) -> bool:
    return min(labels.count(True), labels.count(False)) >= PROVISIONAL_PATIENT_LIMIT
