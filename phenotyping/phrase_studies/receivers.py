"""The signal receiver that creates a phrase study once its models have been explained."""

from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from chartreview.jobs.models import Job
from phenotyping.classifiers.models import TrainedModel
from phenotyping.evaluation.signals import global_explanations_stored
from phenotyping.phrase_studies.actions import create_phrase_study


@receiver(global_explanations_stored)
def create_requested_phrase_study(job: Job, models: Sequence[TrainedModel], **_: Any) -> None:
    if name := job.arguments.get("phrase_study"):
        create_phrase_study(actor=job.actor, name=name, models=models)
