"""Sentences that describe how the study has changed since a model's metrics were computed."""

from collections.abc import Iterator
from math import isclose
from typing import NamedTuple

from annotations.labels.queries import get_settled_labels
from chartreview.lib.formatting import format_count, format_precise_percent
from chartreview.notes.models import Split
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.samples import list_scored_labels
from phenotyping.evaluation.models import TestSetEvaluation
from phenotyping.statistics.sample import ScoredSample

# Scoring a chart again in another batch can change the last digits of its probability.
PROBABILITY_TOLERANCE = 1e-4


class SettledLabel(NamedTuple):
    pk: int
    chart_id: int
    positive: bool


def describe_training_changes(model: TrainedModel, sample: ScoredSample) -> Iterator[str]:
    """Describe the changes since `model` was trained. `sample` holds its out-of-fold predictions.

    A model that was not trained locally is always measured on the current labels, so it has no changes.
    """
    if not model.is_trained_locally:
        return
    if model.is_outdated:
        yield _describe_earlier_meaning(model.definition.version)
        return
    labels = _load_labels(model, Split.TRAIN)
    yield from _describe_changed_labels(sample, labels)
    newly_labelled_ids = {label.chart_id for label in labels if label.pk > model.last_label_id}
    if added_count := len(newly_labelled_ids.difference(sample.chart_ids.tolist())):
        yield f"They leave out {format_count(added_count, 'training label')} settled since."


def describe_evaluation_changes(
    evaluation: TestSetEvaluation, model: TrainedModel, sample: ScoredSample, leaked_chart_ids: set[int]
) -> Iterator[str]:
    """Describe the changes since `evaluation`. `sample` holds those of its charts that still exist.

    `leaked_chart_ids` are the test charts that duplicate a training chart of `model`.
    """
    if evaluation.threshold != model.threshold:
        recorded_threshold = format_precise_percent(evaluation.threshold)
        current_threshold = format_precise_percent(model.threshold)
        yield (
            f"They are for a threshold of {recorded_threshold}, "
            f"but v{model.version} now flags from {current_threshold}."
        )
    deleted_count = (evaluation.chart_count or 0) - len(sample)
    if deleted_count > 0:
        yield f"They have been recalculated without {format_count(deleted_count, 'test chart')} deleted since."
    if evaluation.definition and evaluation.has_earlier_meaning:
        yield _describe_earlier_meaning(evaluation.definition.version)
        return
    yield from _describe_changed_labels(sample, _load_labels(model, Split.TEST))
    yield from _describe_changed_test_set(model, sample, leaked_chart_ids)


def _describe_changed_test_set(model: TrainedModel, sample: ScoredSample, leaked_chart_ids: set[int]) -> Iterator[str]:
    recorded_probabilities = dict(zip(sample.chart_ids.tolist(), sample.probabilities.tolist(), strict=True))
    if leaked_count := len(leaked_chart_ids & recorded_probabilities.keys()):
        leaked_charts = format_count(leaked_count, "test chart")
        yield f"They are too optimistic, because {leaked_charts} duplicated a training chart."
    current_rows = list_scored_labels(model, Split.TEST, leaked_chart_ids)
    current_probabilities = {row.chart_id: row.probability for row in current_rows}
    if added_count := len(current_probabilities.keys() - recorded_probabilities.keys()):
        yield f"They leave out {format_count(added_count, 'test label')} settled since."
    rescored_count = sum(
        not isclose(recorded_probabilities[chart_id], current_probabilities[chart_id], abs_tol=PROBABILITY_TOLERANCE)
        for chart_id in recorded_probabilities.keys() & current_probabilities.keys()
    )
    if rescored_count:
        yield f"The model's output has since changed for {format_count(rescored_count, 'test chart')}."


def _describe_earlier_meaning(definition_version: int) -> str:
    return f"They rest on labels for version {definition_version} of the definition, whose meaning has since changed."


def _describe_changed_labels(sample: ScoredSample, labels: list[SettledLabel]) -> Iterator[str]:
    recorded_labels = set(zip(sample.chart_ids.tolist(), sample.labels.tolist(), strict=True))
    current_labels = {(label.chart_id, label.positive) for label in labels}
    if changed_count := len(recorded_labels - current_labels):
        yield f"They rest on {format_count(changed_count, 'label')} since changed or withdrawn."


def _load_labels(model: TrainedModel, split: Split) -> list[SettledLabel]:
    labels = get_settled_labels(model.phenotype.study).filter(phenotype=model.phenotype, chart__patient__split=split)
    return [SettledLabel(*row) for row in labels.values_list(*SettledLabel._fields)]
