"""Deciding whether a model may be shared, vetting its features, and exporting it as a bundle."""

from collections.abc import Collection
from typing import Any

from django.db.models import Count

from chartreview.jobs.models import Job
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Note, Patient
from chartreview.notes.queries import HAS_PLACEHOLDER_PATIENT, get_published_notes
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role, Study
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.models import ModelArtifact, TrainedModel, format_settings
from phenotyping.engine.api import MIN_SHARED_PATIENTS, SharingPolicy, write_bundle
from phenotyping.evaluation.models import GlobalExplanation
from phenotyping.training.actions import request_training
from phenotyping.training.options import parse_settings
from phenotyping.training.recipes import Recipe

MAX_CARD_NOTE_TYPE_COUNT = 200


def get_sharing_restriction(model: TrainedModel) -> str:
    """Return the reason why `model` cannot be exported, or "" if it can."""
    capabilities = model.capabilities
    if not capabilities.is_trainable:
        return "A rule is not a trained model. Share its conditions as text."
    if model.card is not None:
        return "This model came from elsewhere. Pass on the bundle that you were given."
    if model.ranks_only:
        return "This model had too few labels to be validated, so it cannot be shared."
    if capabilities.sharing is SharingPolicy.NEVER:
        return _describe_unshareable_model(model)
    if capabilities.sharing is SharingPolicy.AFTER_VETTING and not model.vetted:
        return "This model holds words from the notes. An admin must first vet them, under “What it learned”."
    if model.input == "chars" and _has_placeholder_patients(model):
        return (
            "This model was trained on notes that were imported with no patient column, so it may have learned to "
            "spell one patient’s name. Train one on concepts, or import the notes with their patients."
        )
    return ""


def _describe_unshareable_model(model: TrainedModel) -> str:
    if model.input in ("words", "words+concepts"):
        return (
            "A word model holds words from the notes, which can include names, so it cannot be shared. "
            "Train one on concepts or characters, or a sparse logistic model whose features you vet."
        )
    return "This kind of model has not been declared safe to share, so it cannot be shared."


def _has_placeholder_patients(model: TrainedModel) -> bool:
    """Return whether `model` was trained on charts whose patient was unknown.

    Those charts may all be one person's, which defeats the minimum number of patients for each learned feature.
    """
    patient_folds = ModelArtifact.objects.values_list("folds", flat=True).get(model=model)
    patient_ids = list(map(int, patient_folds))
    # A placeholder is deleted when a roster later names the patient of its chart.
    if Patient.objects.filter(pk__in=ValueList(patient_ids)).count() < len(patient_ids):
        return True
    return Note.objects.filter(HAS_PLACEHOLDER_PATIENT, chart__patient__in=ValueList(patient_ids)).exists()


@convert_engine_errors()
def export_bundle(*, actor: Actor, model: TrainedModel) -> bytes:
    """Return the weights, threshold and model card of `model`. Raise UserError if it may not be shared."""
    actor.require_role(Role.ADMIN)
    if restriction := get_sharing_restriction(model):
        raise UserError(restriction)
    card = _build_card(actor.study, model)
    bundle = write_bundle(bytes(model.artifact.weights), card, threshold=model.threshold)
    record_event(actor, "model.exported", phenotype=model.phenotype.name, version=model.version)
    return bundle


def _build_card(study: Study, model: TrainedModel) -> dict[str, Any]:
    """Return the fields of `CardSerializer`."""
    return {
        "phenotype": model.phenotype.name,
        "definition": model.definition.text,
        "scale": model.definition.scale_text,
        "unit": study.unit,
        "note_types": list(model.scope.note_types),
        "hours": model.scope.hours,
        "trained_on_note_types": list(model.scope.note_types) or _list_common_note_types(study),
        "vocabulary": model.vocabulary.fingerprint if model.vocabulary else "",
        "settings": format_settings(model.settings),
        "charts": model.positives + model.negatives,
        "positives": model.positives,
        "auroc": model.auroc["value"],
    }


def _list_common_note_types(study: Study) -> list[str]:
    """Return the types that at least MIN_SHARED_PATIENTS patients have, because a rare one could hold a name."""
    notes = get_published_notes(study).filter(~HAS_PLACEHOLDER_PATIENT).exclude(note_type="")
    note_types = notes.values("note_type").annotate(patient_count=Count("chart__patient", distinct=True))
    common_types = note_types.filter(patient_count__gte=MIN_SHARED_PATIENTS).values_list("note_type", flat=True)
    return sorted(common_types[:MAX_CARD_NOTE_TYPE_COUNT])


def request_vetted_refit(*, actor: Actor, model: TrainedModel, removed_features: Collection[str]) -> Job:
    """Queue a refit of `model` on the features that the admin was shown, minus `removed_features`.

    The refit is activated only if `model` is active.
    """
    explanation = GlobalExplanation.objects.filter(model=model).first()
    if not model.can_be_vetted or explanation is None:
        raise UserError("Only a sparse logistic model's features can be vetted, once they have been listed.")
    kept_features = [name for name, _, _ in explanation.features or () if name not in removed_features]
    if not kept_features:
        raise UserError("Keep one feature at least.")
    recipe = Recipe(model.kind, model.input, _get_non_default_settings(model), model.note_scope, kept_features)
    job = request_training(
        actor=actor, phenotypes=[model.phenotype], recipes=[recipe], seed=model.seed, compare=not model.active
    )
    record_event(actor, "model.vetted", phenotype=model.phenotype.name, version=model.version, kept=len(kept_features))
    return job


def _get_non_default_settings(model: TrainedModel) -> dict[str, str]:
    """Return them as text, like `Recipe.overrides`. They include the values that a random search chose."""
    defaults = Recipe(model.kind, model.input).resolve_settings()
    settings = {key: value for key, value in model.settings.items() if value != defaults.get(key)}
    return parse_settings(format_settings(settings).split())
