"""Signal receivers that queue scoring when a model's input changes."""

from typing import Any

from django.dispatch import receiver

from chartreview.notes.signals import notes_added
from chartreview.records.signals import records_changed
from chartreview.studies.access import Actor
from phenotyping.classifiers.models import Prediction, TrainedModel
from phenotyping.engine.api import list_kinds
from phenotyping.scoring.actions import request_scoring


@receiver(notes_added)
def score_new_notes(actor: Actor, **_: Any) -> None:
    # Models still in training count too, because they may be activated before they have scored these notes.
    if TrainedModel.objects.filter(phenotype__study=actor.study).exists():
        request_scoring(actor=actor)


@receiver(records_changed)
def rescore_rule_models(actor: Actor, **_: Any) -> None:
    """Mark the predictions of the models that read structured data as stale, and queue their scoring."""
    kinds = list_kinds(lambda capabilities: not capabilities.reads_notes)
    predictions = Prediction.objects.filter(model__phenotype__study=actor.study, model__kind__in=kinds)
    stale_count = predictions.update(last_note_id=0)
    if stale_count:
        request_scoring(actor=actor)
