"""The sampling frame that a new survey would freeze, and the precision that a sample from it would give."""

from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import NamedTuple, Self

import numpy as np

from annotations.phenotypes.models import Phenotype
from annotations.rounds.models import RoundPurpose
from annotations.rounds.queries import get_reserved_items
from chartreview.lib.exceptions import UserError
from chartreview.lib.intervals import IntervalEstimate
from chartreview.notes.queries import get_published_charts
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_active_models
from phenotyping.prevalence.queries import get_blind_labels
from phenotyping.statistics.allocation import ScoreBand, allocate_neyman, assign_score_bands, estimate_case_rates
from phenotyping.statistics.sample import BoolArray, FloatArray, IntArray
from phenotyping.statistics.stratified import AnswerCounts, Stratum, convert_to_proportion, estimate_case_count

MIN_SAMPLE_SIZE = 2 * len(ScoreBand)


class FrameRow(NamedTuple):
    """The fields are named as the columns of `SamplingFrameChart`."""

    chart_id: int
    last_note_id: int
    score: float | None
    band: int
    known: bool


class PrecisionForecast(NamedTuple):
    """The prevalence and interval that a sample of `size` charts would give if the model is calibrated."""

    size: int
    stratified: IntervalEstimate
    simple_random: IntervalEstimate


@dataclass(frozen=True)
class SamplingFrame:
    """Every chart of the study with the active model's score, as parallel arrays."""

    model: TrainedModel
    chart_ids: IntArray
    scores: FloatArray
    """NaN for an unscored chart."""
    is_known: BoolArray
    """Whether the chart is labelled, disputed or reserved by another round, and so cannot be drawn."""
    labels: dict[int, bool | None]
    """By chart id. None means undeterminable."""

    @classmethod
    def load(cls, phenotype: Phenotype) -> Self:
        """Raise UserError if `phenotype` has no model that flags charts, or if a main round is unfinished."""
        study = phenotype.study
        model = get_active_models(study).filter(phenotype=phenotype).first()
        if model is None:
            raise UserError(f"{phenotype} has no active model to stratify by. Train one first.")
        if model.ranks_only:
            raise UserError(f"{model} is unvalidated, so it cannot stratify. Label more charts and train it again.")
        if open_round := study.rounds.filter(purpose=RoundPurpose.MAIN, open=True, items__remaining__gt=0).first():
            raise UserError(f"Finish or close {open_round} first. Its charts could be neither drawn nor counted.")
        labels = dict(get_blind_labels(phenotype).values_list("chart", "positive"))
        known_ids = [
            *labels,
            *get_reserved_items().filter(round__study=study).values_list("chart", flat=True),
            *phenotype.disputes.filter(open=True).values_list("chart", flat=True),
        ]
        chart_ids = list(get_published_charts(study).values_list("pk", flat=True))
        scores_by_chart = dict(model.predictions.values_list("chart", "probability"))
        return cls(
            model=model,
            chart_ids=np.array(chart_ids, int),
            scores=np.array([scores_by_chart.get(chart_id) for chart_id in chart_ids], float),
            is_known=np.isin(chart_ids, known_ids),
            labels=labels,
        )

    @cached_property
    def pool_sizes(self) -> IntArray:
        """By band, the number of charts that can be drawn."""
        return np.bincount(self._bands[~self.is_known], minlength=len(ScoreBand))

    @property
    def available_count(self) -> int:
        return int(self.pool_sizes.sum())

    @property
    def known_counts(self) -> AnswerCounts:
        return AnswerCounts.sum(self._known_counts_by_band.values())

    def list_rows(self) -> list[FrameRow]:
        """Return the charts in their fixed order: labelled, other known, and the rest, each by descending score.

        Labelled charts come first because their answers cost nothing. Ties are ordered by external id, so that a seed
        draws the same charts from any copy of the study.
        """
        scores = [None if isnan(score) else score for score in self.scores.tolist()]
        attributes = zip(scores, self._bands.tolist(), self.is_known.tolist(), strict=True)
        attributes_by_chart = dict(zip(self.chart_ids.tolist(), attributes, strict=True))
        charts = get_published_charts(self.model.phenotype.study).values_list("external_id", "pk", "last_note_id")
        rows = [
            FrameRow(chart_id, last_note_id, *attributes_by_chart[chart_id])
            for _, chart_id, last_note_id in sorted(charts)
            if chart_id in attributes_by_chart
        ]
        return sorted(rows, key=lambda row: (row.chart_id not in self.labels, row.known, -(row.score or 0)))

    def allocate_sample(self, size: int) -> dict[ScoreBand, int]:
        """Return the number of draws from each band. Raise UserError if `size` is too small or too large."""
        if size > self.available_count:
            raise UserError(f"Only {self.available_count:,} charts are left to draw. The rest have been labelled.")
        min_size = min(MIN_SAMPLE_SIZE, self.available_count)
        if size < min_size:
            raise UserError(f"Draw {min_size} charts at least, for some from each stratum.")
        draw_counts = allocate_neyman(self.pool_sizes, self._case_rates, size)
        return dict(zip(ScoreBand, draw_counts.tolist(), strict=True))

    def forecast_precision(self, size: int) -> PrecisionForecast:
        strata = [
            Stratum(
                pool_size=int(self.pool_sizes[band]),
                sampled=_get_expected_counts(draw_count, self._case_rates[band]),
                known=self._known_counts_by_band[band],
            )
            for band, draw_count in self.allocate_sample(size).items()
        ]
        overall_rate = float(self._case_rates @ self.pool_sizes) / self.available_count
        single_stratum = Stratum(self.available_count, _get_expected_counts(size, overall_rate), self.known_counts)
        return PrecisionForecast(
            size=size,
            stratified=convert_to_proportion(estimate_case_count(strata), len(self.chart_ids)),
            simple_random=convert_to_proportion(estimate_case_count([single_stratum]), len(self.chart_ids)),
        )

    @cached_property
    def _bands(self) -> IntArray:
        return assign_score_bands(self.scores, self.model.threshold)

    @cached_property
    def _case_rates(self) -> FloatArray:
        return estimate_case_rates(self.scores[~self.is_known], self._bands[~self.is_known])

    @cached_property
    def _known_counts_by_band(self) -> dict[ScoreBand, AnswerCounts]:
        counts = {}
        for band in ScoreBand:
            chart_ids = self.chart_ids[self.is_known & (self._bands == band)].tolist()
            labels = [self.labels.get(chart_id) for chart_id in chart_ids]
            counts[band] = AnswerCounts(labels.count(True), labels.count(False), labels.count(None))
        return counts


def _get_expected_counts(draw_count: int, case_rate: float) -> AnswerCounts:
    return AnswerCounts(present=draw_count * case_rate, absent=draw_count * (1 - case_rate))
