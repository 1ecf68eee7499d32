"""Creating a survey: freezing its sampling frame and opening its round."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

from django.db import transaction

from annotations.phenotypes.models import Phenotype
from annotations.rounds.actions import create_round
from annotations.rounds.models import SelectionMethod
from annotations.rounds.sampling import ChartSample
from chartreview.lib.db.bulk import insert_rows
from chartreview.lib.db.postgresql import update_planner_statistics
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from phenotyping.prevalence.models import SamplingFrameChart, Survey
from phenotyping.prevalence.sampling_frame import FrameRow, SamplingFrame
from phenotyping.statistics.allocation import ScoreBand


@transaction.atomic
def create_survey(
    *, actor: Actor, phenotype: Phenotype, size: int, by_patient: bool = True, seed: int = 0, **round_options: Any
) -> Survey:
    """Open a round of `size` charts, stratified by the active model's score. `round_options` go to `create_round`."""
    actor.require_role(Role.ADMIN)
    lock_study(actor.study)
    frame = SamplingFrame.load(phenotype)
    allocation = frame.allocate_sample(size)
    rows = frame.list_rows()
    sample = _draw_stratified_sample(rows, allocation, random.Random(seed))
    round = create_round(actor=actor, sample=sample, seed=seed, assisted=False, **round_options)
    survey = Survey.objects.create(
        round=round,
        phenotype=phenotype,
        model_version=frame.model.version or 0,
        model_title=frame.model.title,
        threshold=frame.model.threshold,
        by_patient=by_patient,
    )
    _store_frame(survey, rows, sample.chart_ids)
    record_event(actor, "model.frozen", round=round.name, phenotype=phenotype.name, version=survey.model_version)
    return survey


def _draw_stratified_sample(
    rows: Sequence[FrameRow], allocation: Mapping[ScoreBand, int], rng: random.Random
) -> ChartSample:
    """Draw each band's allocation without replacement. The result is shuffled, so that its order hides the bands."""
    sample = ChartSample({row.chart_id: row.band for row in rows}, selection=SelectionMethod.STRATIFIED)
    for band, draw_count in allocation.items():
        pool = [row.chart_id for row in rows if row.band == band and not row.known]
        sample.chart_ids += rng.sample(pool, draw_count)
        sample.inclusion_probabilities[band] = draw_count / max(1, len(pool))
    rng.shuffle(sample.chart_ids)
    return sample


def _store_frame(survey: Survey, rows: Sequence[FrameRow], drawn_chart_ids: Sequence[int]) -> None:
    positions = {chart_id: position for position, chart_id in enumerate(drawn_chart_ids)}
    insert_rows(
        SamplingFrameChart,
        ["survey_id", "position", *FrameRow._fields],
        ((survey.pk, positions.get(row.chart_id), *row) for row in rows),
    )
    update_planner_statistics(SamplingFrameChart)
