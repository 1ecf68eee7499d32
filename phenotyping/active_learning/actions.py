"""Creating an active learning round, and requesting picking jobs and learning curves."""

import random
from collections.abc import Collection
from typing import Any

from django.db import transaction

from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.models import Phenotype
from annotations.rounds.actions import create_round
from annotations.rounds.models import RoundPurpose, SelectionMethod
from annotations.rounds.queries import get_eligible_charts
from annotations.rounds.sampling import ChartSample, list_sampling_frame
from chartreview.jobs.models import Job
from chartreview.jobs.queue import enqueue_job
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Split
from chartreview.records.scope import WHOLE_CHART_SCOPE, NoteScope
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.models import Role, Study
from phenotyping.active_learning.jobs import LEARNING_CURVE_JOB, PICK_CHARTS_JOB
from phenotyping.active_learning.models import ActiveLearningRound
from phenotyping.active_learning.picked_items import get_replaceable_items
from phenotyping.classifiers.jobs import MODELS_LANE
from phenotyping.classifiers.models import TrainedModel
from phenotyping.engine.api import RANDOM_FRACTION, get_retraining_batch_size


@transaction.atomic
def create_active_learning_round(
    *,
    actor: Actor,
    size: int,
    phenotypes: Collection[Phenotype] = (),
    scope: NoteScope = WHOLE_CHART_SCOPE,
    seed: int = 0,
    **round_options: Any,
) -> ActiveLearningRound:
    """Open a round that picks charts for `phenotypes` (default: all). `round_options` go to `create_round`."""
    actor.require_role(Role.ADMIN)
    lock_study(actor.study)
    sample = _draw_initial_sample(actor.study, size, scope, random.Random(seed))
    # It is never assisted, because highlights on some charts would reveal that the others are test charts.
    round = create_round(actor=actor, sample=sample, scope=scope, seed=seed, assisted=False, **round_options)
    active_round = ActiveLearningRound.objects.create(round=round)
    active_round.phenotypes.set(phenotypes or actor.study.phenotypes.all())
    enqueue_picking(actor, active_round)
    return active_round


@transaction.atomic
def request_picking(*, actor: Actor, active_round: ActiveLearningRound) -> Job:
    """Pick again before the current batch is complete, for example after a change of keywords."""
    actor.require_role(Role.ADMIN)
    if not get_replaceable_items(active_round.round).exists():
        raise UserError("Nothing is left to pick: the round is closed, or raters have begun every picked chart.")
    return enqueue_picking(actor, active_round)


def enqueue_picking(actor: Actor, active_round: ActiveLearningRound) -> Job:
    """Queue a picking job, and restart the countdown to the next one."""
    training_labels = get_settled_labels(actor.study).filter(
        phenotype__in=active_round.phenotypes.all(), chart__patient__split=Split.TRAIN
    )
    active_round.charts_to_go = get_retraining_batch_size(training_labels.values("chart").distinct().count())
    job = enqueue_job(actor=actor, kind=PICK_CHARTS_JOB, lane=MODELS_LANE, arguments={"round": active_round.pk})
    active_round.job = job
    active_round.save()
    return job


def request_learning_curve(*, actor: Actor, model: TrainedModel) -> Job:
    actor.require_role(Role.ADMIN)
    if not model.is_trained_locally:
        raise UserError("Only a model that was trained here has a learning curve.")
    return enqueue_job(actor=actor, kind=LEARNING_CURVE_JOB, lane=MODELS_LANE, arguments={"model": model.pk})


def _draw_initial_sample(study: Study, size: int, scope: NoteScope, rng: random.Random) -> ChartSample:
    """Draw a simple random sample, and mark most of its training charts as placeholders for picked charts.

    The kept training charts are chosen before any picking, so they and the test charts remain a random sample.
    """
    frame = list_sampling_frame(study, get_eligible_charts(study, RoundPurpose.MAIN), scope, size)
    splits_by_chart = dict(study.patients.values_list("charts", "split"))
    chart_ids = rng.sample(frame, size)
    training_ids = [chart_id for chart_id in chart_ids if splits_by_chart[chart_id] == Split.TRAIN]
    kept_ids = rng.sample(training_ids, round(RANDOM_FRACTION * len(training_ids)))
    sampling_fraction = size / len(frame)
    return ChartSample(
        strata=splits_by_chart,
        chart_ids=chart_ids,
        inclusion_probabilities={
            Split.TEST: sampling_fraction,
            Split.TRAIN: sampling_fraction * len(kept_ids) / max(1, len(training_ids)),
        },
        picked_chart_ids=set(training_ids) - set(kept_ids),
        selection=SelectionMethod.ACTIVE,
    )
