"""Requests to import or recalibrate a shared model, and the differences between its study and this one."""

from typing import IO, Any

from annotations.phenotypes.validation import normalize_definition_text
from chartreview.jobs.models import Job
from chartreview.jobs.queue import enqueue_job
from chartreview.lib.exceptions import UserError
from chartreview.notes.queries import list_note_types
from chartreview.studies.access import Actor
from chartreview.studies.models import Role
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.jobs import SCORING_LANE
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.samples import load_training_sample
from phenotyping.engine.api import MAX_BUNDLE_BYTES, Bundle, read_bundle
from phenotyping.sharing.jobs import IMPORT_MODEL_JOB, RECALIBRATE_JOB
from phenotyping.sharing.serializers import CardSerializer


def request_bundle_import(*, actor: Actor, file: IO[bytes], send: bool = True) -> Job:
    """Validate the bundle in `file`, and queue a job that stores and activates its model."""
    actor.require_role(Role.ADMIN)
    data = file.read(MAX_BUNDLE_BYTES + 1)
    parse_bundle(data)
    return enqueue_job(actor=actor, kind=IMPORT_MODEL_JOB, lane=SCORING_LANE, upload=[data], send=send)


def request_recalibration(*, actor: Actor, model: TrainedModel) -> Job:
    """Queue a job that recalibrates the imported `model` on this study's training set, as a new version."""
    actor.require_role(Role.ADMIN)
    if not model.validated:
        raise UserError("A shared model is first evaluated as it came, on this study's test charts.")
    if not load_training_sample(model).has_enough_cases:
        raise UserError("Recalibrating needs at least 5 present and 5 absent charts in the training set.")
    return enqueue_job(actor=actor, kind=RECALIBRATE_JOB, lane=SCORING_LANE, arguments={"model": model.pk})


@convert_engine_errors()
def parse_bundle(data: bytes) -> tuple[Bundle, dict[str, Any]]:
    """Return the bundle and its validated model card. Raise UserError if either is damaged."""
    bundle = read_bundle(data)
    serializer = CardSerializer(data=bundle.card)
    if not serializer.is_valid():
        raise UserError(f"The bundle's model card is damaged: {', '.join(serializer.errors)}.")
    return bundle, dict(serializer.validated_data)


def list_study_differences(model: TrainedModel) -> list[str]:
    """Return sentences on how this study differs from the one that the imported `model` was trained in."""
    card = model.card or {}
    study = model.phenotype.study
    local_types = {name.casefold() for name in list_note_types(study)}
    missing_types = [name for name in card["trained_on_note_types"] if name.casefold() not in local_types]
    differences = []
    if card["unit"] != study.unit:
        differences.append(f"It was trained on charts by {card['unit']}, and here they are by {study.unit}.")
    if normalize_definition_text(card["definition"]) != normalize_definition_text(model.definition.text):
        differences.append("Its definition differs from this study's.")
    if missing_types:
        differences.append(f"It knows types of note that this study lacks: {', '.join(missing_types)}.")
    if model.scope:
        differences.append(f"It reads only these notes: {model.scope}.")
    if model.vocabulary and model.vocabulary.fingerprint != card["vocabulary"]:
        differences.append("Its concepts were found with another vocabulary.")
    return [*differences, *card["remarks"]]
