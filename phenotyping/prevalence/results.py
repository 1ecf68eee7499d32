"""A survey's estimates, strata and progress, for its page, the API and the exports."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from django.db.models import Count, Exists, Max, Min, OuterRef, Q

from annotations.labels.models import LabelSource
from annotations.rating.models import Submission
from chartreview.lib.intervals import UNDEFINED_ESTIMATE, IntervalEstimate
from phenotyping.prevalence.models import Survey
from phenotyping.prevalence.queries import get_blind_labels, get_counted_charts, load_estimator
from phenotyping.statistics.allocation import ScoreBand
from phenotyping.statistics.metrics import unpack_estimate
from phenotyping.statistics.stratified import AnswerCounts, Stratum, convert_to_proportion, estimate_case_count
from phenotyping.statistics.survey import SamplingStatus, SurveyAnswer, SurveyEstimator


class FrameCounts(NamedTuple):
    charts: int
    flagged_charts: int
    patients: int
    flagged_patients: int
    drawn_charts: int


class LabelCaveats(NamedTuple):
    """The numbers of counted labels with a limitation that the methods paragraph discloses."""

    imported: int
    assisted: int
    with_later_notes: int


@dataclass(frozen=True)
class PrevalenceEstimate:
    unit: str
    """Either "chart" or "patient"."""
    total: int
    flagged: int
    cases: IntervalEstimate
    missed: IntervalEstimate
    """The cases that the model did not flag."""

    @property
    def prevalence(self) -> IntervalEstimate:
        return convert_to_proportion(self.cases, self.total)

    @property
    def flagged_fraction(self) -> float | None:
        return self.flagged / self.total if self.total else None


@dataclass(frozen=True)
class StratumSummary:
    band: ScoreBand
    stratum: Stratum
    chart_count: int
    drawn_count: int
    lowest_score: float | None
    highest_score: float | None

    @property
    def weight(self) -> float | None:
        """The number of charts that each settled, sampled chart represents."""
        settled_count = self.stratum.sampled.settled
        return self.stratum.pool_size / settled_count if settled_count else None

    @property
    def cases(self) -> IntervalEstimate:
        return estimate_case_count([self.stratum])


@dataclass
class SurveyResults:
    survey: Survey

    @cached_property
    def estimator(self) -> SurveyEstimator:
        return load_estimator(self.survey)

    @cached_property
    def frame_counts(self) -> FrameCounts:
        is_flagged = Q(band__lte=ScoreBand.FLAGGED_LOW)
        counts = self.survey.frame.aggregate(
            charts=Count("pk"),
            flagged_charts=Count("pk", filter=is_flagged),
            patients=Count("chart__patient", distinct=True),
            flagged_patients=Count("chart__patient", distinct=True, filter=is_flagged),
            drawn_charts=Count("position"),
        )
        return FrameCounts(**counts)

    @property
    def has_one_chart_per_patient(self) -> bool:
        return self.frame_counts.charts == self.frame_counts.patients

    @property
    def can_count_patients(self) -> bool:
        return self.survey.by_patient or self.has_one_chart_per_patient

    @cached_property
    def by_chart(self) -> PrevalenceEstimate:
        return PrevalenceEstimate(
            unit="chart",
            total=self.frame_counts.charts,
            flagged=self.frame_counts.flagged_charts,
            cases=self.estimator.positive_charts,
            missed=self.estimator.missed_charts,
        )

    @cached_property
    def by_patient(self) -> PrevalenceEstimate:
        total = self.frame_counts.patients
        flagged = self.frame_counts.flagged_patients
        if not self.can_count_patients:
            return PrevalenceEstimate("patient", total, flagged, UNDEFINED_ESTIMATE, UNDEFINED_ESTIMATE)
        # These are weighted counts of charts, which can exceed the number of patients.
        cases = _clip_estimate(self.estimator.positive_patients, total)
        missed = _clip_estimate(self.estimator.missed_patients, total - flagged)
        return PrevalenceEstimate("patient", total, flagged, cases, missed)

    @property
    def estimates(self) -> list[PrevalenceEstimate]:
        return [self.by_chart, self.by_patient]

    @property
    def distinct_estimates(self) -> list[PrevalenceEstimate]:
        return [self.by_chart] if self.has_one_chart_per_patient else self.estimates

    @cached_property
    def strata(self) -> list[StratumSummary]:
        """One for each non-empty band."""
        rows = self.survey.frame.values("band").annotate(
            chart_count=Count("pk"),
            drawn_count=Count("position"),
            lowest_score=Min("score"),
            highest_score=Max("score"),
        )
        summaries = []
        for row in rows.order_by("band"):
            band = ScoreBand(row["band"])
            summary = StratumSummary(
                band=band,
                stratum=self.estimator.chart_strata[band],
                chart_count=row["chart_count"],
                drawn_count=row["drawn_count"],
                lowest_score=row["lowest_score"],
                highest_score=row["highest_score"],
            )
            summaries.append(summary)
        return summaries

    @property
    def sampled(self) -> AnswerCounts:
        return AnswerCounts.sum(stratum.sampled for stratum in self.estimator.chart_strata.values())

    @property
    def known(self) -> AnswerCounts:
        return AnswerCounts.sum(stratum.known for stratum in self.estimator.chart_strata.values())

    @property
    def unsettled_count(self) -> int:
        return int(self.sampled.unsettled + self.known.unsettled)

    @property
    def unreached_count(self) -> int:
        """The number of drawn charts after the last rated one."""
        return self.frame_counts.drawn_charts - int(self.sampled.total)

    @cached_property
    def pending_count(self) -> int:
        """The number of counted and supplementary charts that have no answer yet."""
        chart_ids = {
            chart.chart_id
            for chart in self.estimator.charts
            if chart.status != SamplingStatus.OTHER and chart.answer == SurveyAnswer.PENDING
        }
        if self.survey.by_patient:
            chart_ids |= self.estimator.supplementary_chart_ids
        return len(chart_ids)

    @property
    def is_complete(self) -> bool:
        return not (self.unreached_count or self.pending_count)

    @cached_property
    def supplementary_count(self) -> int:
        """The number of rated supplementary charts and decoys."""
        return self.survey.round.items.filter(picked=True, remaining=0).count()

    @cached_property
    def caveats(self) -> LabelCaveats:
        counted_charts = get_counted_charts(self.survey)
        labels = get_blind_labels(self.survey.phenotype).filter(chart__in=counted_charts.values("chart"))
        assisted_submissions = Submission.objects.filter(chart=OuterRef("chart"), is_counted=True, assisted=True)
        frozen_earlier = counted_charts.filter(chart=OuterRef("chart"), last_note_id__lt=OuterRef("last_note_id"))
        return LabelCaveats(
            imported=labels.filter(source=LabelSource.IMPORT).count(),
            assisted=labels.filter(Q(assisted=True) | Exists(assisted_submissions)).count(),
            with_later_notes=labels.filter(Exists(frozen_earlier)).count(),
        )


def _clip_estimate(estimate: IntervalEstimate, maximum: int) -> IntervalEstimate:
    value, low, high = (None if number is None else min(number, maximum) for number in unpack_estimate(estimate))
    return IntervalEstimate(value=value, low=low, high=high)
