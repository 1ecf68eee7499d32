"""The signal receivers that start and cancel picking jobs."""

from collections.abc import Collection
from typing import Any

from django.dispatch import receiver

from annotations.labels.signals import labels_settled
from annotations.rounds.models import Round
from annotations.rounds.signals import round_deleting
from chartreview.jobs.models import UNFINISHED_STATES
from chartreview.jobs.queue import cancel_job
from chartreview.studies.access import Actor, build_operator
from chartreview.studies.models import Study
from phenotyping.active_learning.actions import enqueue_picking
from phenotyping.active_learning.jobs import PICK_CHARTS_JOB
from phenotyping.active_learning.models import ActiveLearningRound
from phenotyping.active_learning.picked_items import get_replaceable_items


@receiver(labels_settled)
def count_settled_charts(study: Study, charts: Collection[int], **_: Any) -> None:
    """Count `charts` towards each open round's batch, and pick again where the batch is complete."""
    for active_round in ActiveLearningRound.objects.filter(round__study=study, round__open=True):
        active_round.charts_to_go -= len(charts)
        active_round.save(update_fields=["charts_to_go"])
        if active_round.charts_to_go <= 0 and get_replaceable_items(active_round.round).exists():
            enqueue_picking(build_operator(study), active_round)


@receiver(round_deleting)
def cancel_picking_jobs(actor: Actor, round: Round, **_: Any) -> None:
    jobs = actor.study.jobs.filter(kind=PICK_CHARTS_JOB.name, arguments__round=round.pk)
    for job in jobs.filter(state__in=UNFINISHED_STATES):
        cancel_job(actor=actor, job=job)
