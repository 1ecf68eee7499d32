"""The threshold filters of all folds: their contributions to the logit, and their description."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from math import inf, nextafter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.base import LearnedThreshold
from phenotyping.engine.estimators.thresholds.filters import NO_CORRECTIONS, Corrections, FilterValues, ThresholdFilter
from phenotyping.engine.explanation.contributions import CharacterSpan, Explanation, find_token_spans
from phenotyping.engine.explanation.spans import Spans
from phenotyping.engine.measurements.chart_index import ChartIndex
from phenotyping.engine.measurements.units import round_significant
from phenotyping.engine.model_selection.calibration import ModelOutput

if TYPE_CHECKING:  # This module imports torch.
    from phenotyping.engine.inputs.chart_batch import ChartBatch

MIN_MENTION_ACTIVATION = 0.5  # An echo or an uncounted mention is shown if its value is beyond the cut.


class _FilterHits(NamedTuple):
    """The rows of `values` on which one filter fires in the charts that its fold scores."""

    values: FilterValues
    weights: FloatArray  # What each row would contribute
    maximal_rows: IndexArray  # One for each chart that gets a contribution
    echo_rows: IndexArray
    uncounted_rows: IndexArray

    def list_spans(self, rows: IndexArray) -> Iterator[CharacterSpan]:
        for row in rows.tolist():
            chart_index, note_index, measurement, _ = self.values.occurrences[row]
            yield CharacterSpan(chart_index, note_index, measurement.start, measurement.end, self.weights[row])


@dataclass(frozen=True)
class ThresholdBank:
    fold_filters: Sequence[Sequence[ThresholdFilter]] = ()
    corrections: Corrections = NO_CORRECTIONS

    def __bool__(self) -> bool:
        return any(self.fold_filters)

    def compute_logits(self, index: ChartIndex) -> FloatArray:
        """Return each fold's sum of contributions: [charts, folds]."""
        logits = np.zeros((index.chart_count, len(self.fold_filters)))
        for fold, filters in enumerate(self.fold_filters):
            for item in filters:
                logits[:, fold] += item.weight * item.compute_activations(item.pool_margins(index, self.corrections))
        return logits

    def add_to_output(self, output: ModelOutput, index: ChartIndex, fold_weights: FloatArray) -> ModelOutput:
        return _add_hits(output, self._find_hits(index, fold_weights))

    def add_to_explanation(self, explanation: Explanation, charts: ChartBatch) -> Explanation:
        """Return `explanation` with one more contribution for each filter that fires, at its most extreme value."""
        all_hits = self._find_hits(charts.tokenized.measurement_index, charts.fold_weights)
        contributions = find_token_spans(
            charts, [span for hits in all_hits for span in hits.list_spans(hits.maximal_rows)]
        )
        echoes = find_token_spans(charts, [span for hits in all_hits for span in hits.list_spans(hits.echo_rows)])
        uncounted = find_token_spans(
            charts, [span for hits in all_hits for span in hits.list_spans(hits.uncounted_rows)]
        )

        def find_echoes(is_displayed: BoolArray) -> Spans:
            phrase_echoes = explanation.find_echoes(is_displayed[: explanation.contributions.size])
            return Spans.concatenate([phrase_echoes, echoes])

        return explanation._replace(
            output=_add_hits(explanation.output, all_hits),
            contributions=Spans.concatenate([explanation.contributions, contributions]),
            non_affirmed=Spans.concatenate([explanation.non_affirmed, uncounted]),
            find_echoes=find_echoes,
            measurements=Spans.concatenate([contributions, echoes, uncounted]),
        )

    def list_thresholds(self, fold_weights: FloatArray) -> list[LearnedThreshold]:
        """Merge the folds' filters that share a term and a direction, at their median cut and mean weight."""
        groups: list[dict[int, ThresholdFilter]] = []  # Each maps a fold to its filter.
        for fold, filters in enumerate(self.fold_filters):
            for item in filters if fold_weights[fold] else ():
                group = next((group for group in groups if fold not in group and _belongs_to(item, group.values())), {})
                if not group:
                    groups.append(group)
                group[fold] = replace(item, weight=item.weight * fold_weights[fold])
        thresholds = [threshold for group in groups for threshold in _describe_filters([*group.values()])]
        return sorted(thresholds, key=lambda threshold: -threshold.weight)

    def _find_hits(self, index: ChartIndex, fold_weights: FloatArray) -> list[_FilterHits]:
        return [
            _find_filter_hits(item, item.read_values(index, self.corrections), fold_weights[:, fold])
            for fold, filters in enumerate(self.fold_filters)
            for item in filters
        ]


def _find_filter_hits(item: ThresholdFilter, values: FilterValues, chart_weights: FloatArray) -> _FilterHits:
    activations = item.compute_activations(values.margins)
    weights = item.weight * activations * chart_weights[values.chart_indices]
    rows = np.flatnonzero((weights > 0) & values.is_counted)
    rows = rows[np.lexsort((-values.margins[rows], values.chart_indices[rows]))]
    is_maximal = np.diff(values.chart_indices[rows], prepend=-1) > 0
    is_shown = (activations >= MIN_MENTION_ACTIVATION) & (weights > 0)
    echo_rows = rows[~is_maximal & is_shown[rows]]
    return _FilterHits(values, weights, rows[is_maximal], echo_rows, np.flatnonzero(is_shown & ~values.is_counted))


def _add_hits(output: ModelOutput, all_hits: Sequence[_FilterHits]) -> ModelOutput:
    logits = output.logits.copy()
    has_evidence = output.has_evidence.copy()
    has_non_affirmed_evidence = output.has_non_affirmed_evidence.copy()
    for hits in all_hits:
        chart_indices = hits.values.chart_indices[hits.maximal_rows]
        logits[chart_indices] += hits.weights[hits.maximal_rows]
        has_evidence[chart_indices] = True
        has_non_affirmed_evidence[hits.values.chart_indices[hits.uncounted_rows]] = True
    return ModelOutput(logits, has_evidence, has_non_affirmed_evidence)


def _belongs_to(item: ThresholdFilter, group: Iterable[ThresholdFilter]) -> bool:
    return any(_is_same_threshold(item, other) for other in group)


def _is_same_threshold(first: ThresholdFilter, second: ThresholdFilter) -> bool:
    if first.is_stated and second.is_stated and first.interval != second.interval:
        return False
    return first.direction == second.direction and not set(first.terms).isdisjoint(second.terms)


def _describe_filters(filters: Sequence[ThresholdFilter]) -> Iterator[LearnedThreshold]:
    """Yield one item for each finite end of the median interval of `filters`, whose weights add up."""
    names = list(dict.fromkeys(str(term) for item in filters for term in item.terms))
    comparable = sorted((item for item in filters if item.unit == filters[0].unit), key=lambda item: item.interval)
    median = comparable[len(comparable) // 2]
    weight = float(sum(item.weight for item in filters))
    for operator, bound, outward in ((">", median.interval.low, -inf), ("<", median.interval.high, inf)):
        if bound != outward:
            cut = round_significant(bound) if abs(bound) > nextafter(0, 1) else 0.0
            is_strict = nextafter(bound, outward) == cut or not median.is_stated
            yield LearnedThreshold(
                name=names[0],
                synonyms=tuple(names[1:]),
                operator=operator if is_strict else f"{operator}=",
                cut=cut,
                unit=median.unit,
                weight=weight,
                is_stated=median.is_stated,
            )
