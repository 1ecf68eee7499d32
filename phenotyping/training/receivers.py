"""The signal receiver that brings a restored phenotype's model up to date."""

from contextlib import suppress
from typing import Any

from django.dispatch import receiver

from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.signals import phenotype_restored
from chartreview.lib.exceptions import UserError
from chartreview.studies.access import Actor
from phenotyping.classifiers.queries import get_active_models, get_unscored_charts
from phenotyping.scoring.actions import request_scoring
from phenotyping.training.actions import retrain_removed_models


@receiver(phenotype_restored)
def update_restored_phenotype(actor: Actor, phenotype: Phenotype, **_: Any) -> None:
    """Handle what happened while `phenotype` was retired: new notes, or the deletion of its model."""
    model = get_active_models(actor.study).filter(phenotype=phenotype).first()
    if model is None:
        with suppress(UserError):
            retrain_removed_models(actor=actor)
    elif get_unscored_charts(actor.study, model).exists():
        request_scoring(actor=actor)
