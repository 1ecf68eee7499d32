"""Queries for surveys, and for the current answers of the charts in their sampling frames."""

from typing import Any

from django.db.models import Count, Max, Q, QuerySet

from annotations.blinding import get_pending_items
from annotations.labels.models import Label, LabelSource
from annotations.phenotypes.models import Phenotype
from chartreview.notes.models import Chart
from chartreview.studies.access import Actor
from chartreview.studies.models import Study
from phenotyping.prevalence.models import SamplingFrameChart, Survey
from phenotyping.statistics.allocation import ScoreBand
from phenotyping.statistics.survey import SamplingStatus, SurveyAnswer, SurveyChart, SurveyEstimator

ANSWERS_BY_LABEL = {True: SurveyAnswer.PRESENT, False: SurveyAnswer.ABSENT, None: SurveyAnswer.UNDETERMINABLE}


def get_surveys(study: Study) -> QuerySet[Survey]:
    return Survey.objects.filter(round__study=study).select_related("round", "phenotype").order_by("-pk")


def are_results_withheld(actor: Actor, survey: Survey) -> bool:
    """Return whether `actor` still rates in `survey`. Changes in the counts would reveal each chart's stratum."""
    return actor.user is not None and get_pending_items(actor.user).filter(round=survey.round).exists()


def get_blind_labels(phenotype: Phenotype) -> QuerySet[Label]:
    """Return the current labels except those from reviewers, who see the model's output and choose their charts."""
    return phenotype.labels.filter(current=True).exclude(source=LabelSource.REVIEW)


def get_counted_charts(survey: Survey) -> QuerySet[SamplingFrameChart]:
    """Return the known charts, and the drawn charts up to the last one that has all its ratings.

    The order of the sample is random, so any prefix of it is a random sample too. A skipped chart in that prefix stays
    in it, because the reason for skipping may depend on its answer.
    """
    rated_items = survey.round.items.filter(picked=False, follow_up=False, remaining=0)
    last_position = rated_items.aggregate(last=Max("position", default=-1))["last"]
    return survey.frame.filter(Q(known=True) | Q(position__lte=last_position))


def load_survey_charts(survey: Survey, patients: QuerySet[Any, Any]) -> list[SurveyChart]:
    """Return the frame's charts of `patients`, in their fixed order and with their current answers."""
    charts = Chart.objects.filter(patient__in=patients)
    labels = get_blind_labels(survey.phenotype).filter(chart__in=charts).values_list("chart", "positive")
    answers = {chart_id: ANSWERS_BY_LABEL[positive] for chart_id, positive in labels}
    counted_charts = get_counted_charts(survey).filter(chart__in=charts).values_list("chart", "known")
    statuses = {
        chart_id: SamplingStatus.KNOWN if known else SamplingStatus.SAMPLED for chart_id, known in counted_charts
    }
    frame_rows = survey.frame.filter(chart__in=charts).values_list("pk", "chart", "chart__patient", "band")
    return [
        SurveyChart(
            chart_id=chart_id,
            patient_id=patient_id,
            band=ScoreBand(band),
            status=statuses.get(chart_id, SamplingStatus.OTHER),
            answer=answers.get(chart_id, SurveyAnswer.PENDING),
        )
        for _, chart_id, patient_id, band in sorted(frame_rows)
    ]


def load_estimator(survey: Survey) -> SurveyEstimator:
    band_counts = survey.frame.filter(known=False).values_list("band").annotate(Count("pk"))
    pool_sizes = {ScoreBand(band): count for band, count in band_counts}
    return SurveyEstimator(pool_sizes, load_survey_charts(survey, get_counted_charts(survey).values("chart__patient")))
