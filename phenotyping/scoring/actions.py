"""Requests to score charts and to compute word-level attributions."""

from annotations.blinding import READER_ROLES
from chartreview.jobs.models import Job
from chartreview.jobs.queue import enqueue_job
from chartreview.notes.models import Chart
from chartreview.studies.access import Actor
from chartreview.studies.models import Role
from phenotyping.classifiers.jobs import EXPLANATION_LANE, SCORING_LANE
from phenotyping.classifiers.models import TrainedModel
from phenotyping.scoring.jobs import ATTRIBUTION_JOB, SCORE_JOB


def request_scoring(*, actor: Actor, send: bool = True) -> Job:
    """Queue a job that scores the unscored charts of every active model."""
    actor.require_role(Role.ADMIN)
    return enqueue_job(actor=actor, kind=SCORE_JOB, lane=SCORING_LANE, send=send)


def request_attribution(*, actor: Actor, model: TrainedModel, chart: Chart) -> Job:
    """Queue a job that computes the integrated gradients of `model` for `chart`."""
    actor.require_role(*READER_ROLES)
    arguments = {"model": model.pk, "chart": chart.pk}
    return enqueue_job(actor=actor, kind=ATTRIBUTION_JOB, lane=EXPLANATION_LANE, arguments=arguments)
