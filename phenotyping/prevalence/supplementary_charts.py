"""Adding to a survey's round the charts that are needed to count patients, without revealing which they are.

A supplementary chart belongs to a patient with a positive chart, which a rater must not be able to infer. It is
therefore interleaved with the next unopened charts. If too few of those remain, it is appended together with decoys.
"""

import random
from collections.abc import Collection
from typing import Any

from django.db.models import Exists, Max, OuterRef, QuerySet

from annotations.rounds.actions import NewRoundItem, add_round_items
from annotations.rounds.queries import get_reserved_items
from chartreview.lib.db.expressions import ValueList
from chartreview.notes.models import Chart
from phenotyping.prevalence.models import SamplingFrameChart, Survey
from phenotyping.prevalence.queries import get_blind_labels, load_survey_charts
from phenotyping.statistics.survey import SurveyEstimator

# Interleaving among all unopened charts would concentrate the supplementary ones at the end of the round.
INTERLEAVING_WINDOW_SIZE = 20
DECOYS_PER_CHART = 3


def add_supplementary_charts(survey: Survey, settled_chart_ids: Collection[int]) -> None:
    """Add the charts that the patients of `settled_chart_ids` need next. Call it under the study's lock."""
    patients = Chart.objects.filter(pk__in=ValueList(settled_chart_ids)).values("patient")
    estimator = SurveyEstimator(pool_sizes={}, charts=load_survey_charts(survey, patients))
    needed_charts = _get_unassigned_charts(survey).filter(chart__in=estimator.supplementary_chart_ids)
    if chart_ids := list(needed_charts.values_list("chart", flat=True)):
        round = survey.round
        items = (
            NewRoundItem(chart_id, round.ratings_per_chart, position, picked=True)
            for chart_id, position in _choose_positions(survey, chart_ids).items()
        )
        add_round_items(round, items)


def _choose_positions(survey: Survey, chart_ids: list[int]) -> dict[int, int]:
    """Return the position in the round for each of `chart_ids`, and for any decoys that they need."""
    unopened_items = survey.round.items.filter(remaining__gt=0, picked=False, worksheets=None).order_by("position")
    window = list(unopened_items.values_list("position", flat=True)[:INTERLEAVING_WINDOW_SIZE])
    decoy_count = DECOYS_PER_CHART * len(chart_ids)
    if len(window) == INTERLEAVING_WINDOW_SIZE and decoy_count <= INTERLEAVING_WINDOW_SIZE:
        return {chart_id: random.choice(window) for chart_id in chart_ids}

    other_charts = _get_unassigned_charts(survey).exclude(chart__in=chart_ids)
    decoy_ids = other_charts.order_by("?").values_list("chart", flat=True)[:decoy_count]
    appended_ids = [*chart_ids, *decoy_ids]
    random.shuffle(appended_ids)
    last_position = survey.round.items.aggregate(last=Max("position"))["last"]
    return dict.fromkeys(appended_ids, last_position)


def _get_unassigned_charts(survey: Survey) -> QuerySet[SamplingFrameChart]:
    """Return the frame's charts that have no label, no open dispute and no item in a round."""
    phenotype = survey.phenotype
    assignments: list[QuerySet[Any]] = [
        get_reserved_items(),
        survey.round.items.all(),
        phenotype.disputes.filter(open=True),
        get_blind_labels(phenotype),
    ]
    return survey.frame.filter(*(~Exists(rows.filter(chart=OuterRef("chart"))) for rows in assignments))
