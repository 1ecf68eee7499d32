"""Estimates of positive charts and positive patients from a stratified sample of charts.

Each patient's charts have an order that is fixed before the draw. A positive patient has exactly one first positive
chart, so the number of such charts is the number of positive patients, however many charts each has. To decide whether
a sampled positive chart is a first one, the patient's earlier charts are rated too, until one of them is positive.
These are the supplementary charts.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from chartreview.lib.intervals import IntervalEstimate
from phenotyping.statistics.allocation import ScoreBand
from phenotyping.statistics.stratified import AnswerCounts, Stratum, estimate_case_count


class SurveyAnswer(Enum):
    PRESENT = auto()
    ABSENT = auto()
    UNDETERMINABLE = auto()
    PENDING = auto()


class SamplingStatus(Enum):
    KNOWN = auto()  # Excluded from the pool, and counted with weight 1.
    SAMPLED = auto()  # Drawn, and reached by the raters.
    OTHER = auto()  # Not counted, although its answer can affect the patient's later charts.


class SurveyChart(NamedTuple):
    chart_id: int
    patient_id: int
    band: ScoreBand
    status: SamplingStatus
    answer: SurveyAnswer


class FirstCaseIndicator(NamedTuple):
    chart: SurveyChart
    """A known or sampled chart whose answer is PRESENT only if it is its patient's first positive chart."""
    blocking_chart_id: int | None = None
    """The earlier chart that must be rated before that can be decided."""


@dataclass(frozen=True)
class SurveyEstimator:
    pool_sizes: Mapping[ScoreBand, int]
    charts: Sequence[SurveyChart]
    """Every chart of each patient who has a known or sampled chart, in the fixed order."""

    @cached_property
    def chart_strata(self) -> dict[ScoreBand, Stratum]:
        return self._build_strata(self.charts)

    @property
    def positive_charts(self) -> IntervalEstimate:
        return estimate_case_count(list(self.chart_strata.values()))

    @property
    def missed_charts(self) -> IntervalEstimate:
        """Positive charts that the model did not flag."""
        return _estimate_unflagged_cases(self.chart_strata)

    @property
    def positive_patients(self) -> IntervalEstimate:
        strata = self._build_strata(indicator.chart for indicator in self._first_case_indicators)
        return estimate_case_count(list(strata.values()))

    @property
    def missed_patients(self) -> IntervalEstimate:
        """Positive patients without any flagged chart."""
        flagged_patient_ids = {chart.patient_id for chart in self.charts if chart.band.is_flagged}
        charts = (
            chart._replace(answer=SurveyAnswer.ABSENT) if chart.patient_id in flagged_patient_ids else chart
            for chart, _ in self._first_case_indicators
        )
        return _estimate_unflagged_cases(self._build_strata(charts))

    @property
    def supplementary_chart_ids(self) -> set[int]:
        """The charts to rate next so that patients can be counted, at most one for each patient."""
        return {chart_id for _, chart_id in self._first_case_indicators if chart_id is not None}

    @cached_property
    def _first_case_indicators(self) -> list[FirstCaseIndicator]:
        charts_by_patient = defaultdict(list)
        for chart in self.charts:
            charts_by_patient[chart.patient_id].append(chart)
        return [indicator for charts in charts_by_patient.values() for indicator in _indicate_first_case(charts)]

    def _build_strata(self, charts: Iterable[SurveyChart]) -> dict[ScoreBand, Stratum]:
        counts = Counter((chart.band, chart.status, chart.answer) for chart in charts)

        def count_answers(band: ScoreBand, status: SamplingStatus) -> AnswerCounts:
            undeterminable_count = counts[band, status, SurveyAnswer.UNDETERMINABLE]
            return AnswerCounts(
                present=counts[band, status, SurveyAnswer.PRESENT],
                absent=counts[band, status, SurveyAnswer.ABSENT],
                unsettled=undeterminable_count + counts[band, status, SurveyAnswer.PENDING],
            )

        return {
            band: Stratum(
                pool_size=self.pool_sizes.get(band, 0),
                sampled=count_answers(band, SamplingStatus.SAMPLED),
                known=count_answers(band, SamplingStatus.KNOWN),
            )
            for band in ScoreBand
        }


def _estimate_unflagged_cases(strata: Mapping[ScoreBand, Stratum]) -> IntervalEstimate:
    return estimate_case_count([stratum for band, stratum in strata.items() if not band.is_flagged])


def _indicate_first_case(charts: Sequence[SurveyChart]) -> Iterator[FirstCaseIndicator]:
    """Yield an indicator for each known or sampled chart among `charts`, which are one patient's in the fixed order."""
    has_earlier_case = False
    first_pending_id = None
    for chart in charts:
        is_present = chart.answer == SurveyAnswer.PRESENT
        if chart.status != SamplingStatus.OTHER:
            if has_earlier_case:
                yield FirstCaseIndicator(chart._replace(answer=SurveyAnswer.ABSENT))
            elif is_present and first_pending_id is not None:
                yield FirstCaseIndicator(chart._replace(answer=SurveyAnswer.PENDING), first_pending_id)
            else:
                yield FirstCaseIndicator(chart)
        has_earlier_case = has_earlier_case or is_present
        if first_pending_id is None and chart.answer == SurveyAnswer.PENDING:
            first_pending_id = chart.chart_id
