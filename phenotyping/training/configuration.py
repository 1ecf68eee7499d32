"""Storing a phenotype's training configuration, and merging it with the options of one training request."""

from collections.abc import Iterable
from dataclasses import dataclass

from annotations.phenotypes.models import Phenotype
from chartreview.lib.exceptions import UserError
from chartreview.records.scope import NoteScope
from phenotyping.classifiers.models import TrainedModel
from phenotyping.training.job_arguments import get_job_recipe
from phenotyping.training.models import TrainingConfiguration
from phenotyping.training.options import TrainingOptions
from phenotyping.training.recipes import Recipe


@dataclass(frozen=True)
class TrainingPlan:
    recipe: Recipe
    trial_count: int
    seed: int


def get_configurations(phenotypes: Iterable[Phenotype]) -> dict[Phenotype, TrainingConfiguration]:
    """Return each phenotype's stored configuration, or an unsaved default one if it has none."""
    phenotypes = list(phenotypes)
    stored = TrainingConfiguration.objects.in_bulk([phenotype.pk for phenotype in phenotypes])
    return {phenotype: stored.get(phenotype.pk) or TrainingConfiguration() for phenotype in phenotypes}


def resolve_plans(phenotypes: Iterable[Phenotype], options: TrainingOptions) -> dict[Phenotype, TrainingPlan]:
    """Raise UserError, naming the phenotype, if `options` is invalid in combination with its configuration."""
    plans = {}
    for phenotype, configuration in get_configurations(phenotypes).items():
        try:
            plans[phenotype] = resolve_plan(configuration, options)
        except UserError as error:
            raise UserError(f"{phenotype} cannot be trained with these options: {error}") from error
    return plans


def resolve_plan(configuration: TrainingConfiguration, options: TrainingOptions) -> TrainingPlan:
    """Merge `options` over `configuration`.

    The stored input is valid only for the stored kind, and the stored settings and search size only for the stored
    kind and input, so changing either resets the dependent values to their defaults.
    """
    defaults = TrainingConfiguration()
    base = defaults if options.get("reset") else configuration
    kind = options.get("kind", base.kind)
    input = options.get("input", base.input if kind == base.kind else defaults.input)
    tuning = base if (kind, input) == (base.kind, base.input) else defaults
    stored_scope = NoteScope.from_json(base.note_scope)
    scope = NoteScope(options.get("note_types", stored_scope.note_types), options.get("hours", stored_scope.hours))
    recipe = Recipe(kind, input, {**tuning.overrides, **options.get("settings", {})}, scope.to_json())
    return TrainingPlan(recipe, options.get("search", tuning.trial_count), options.get("seed", base.seed))


def store_configuration(model: TrainedModel) -> None:
    """Make later retrains repeat `model`. A model without a threshold target leaves the stored target unchanged.

    An imported model has no local recipe. Vetted features are not stored, because they are words from the notes.
    """
    if model.card is None:
        fields = {
            "kind": model.kind,
            "input": model.input,
            "overrides": get_job_recipe(model.job, model.recipe_index).overrides,
            "note_scope": model.note_scope,
            "trial_count": len(model.search) or 1,
            "seed": model.seed,
        }
        TrainingConfiguration.objects.update_or_create(phenotype=model.phenotype, defaults=fields)
    if model.target_metric:
        store_threshold_target(model)


def store_threshold_target(model: TrainedModel) -> None:
    """Make later retrains use `model`'s threshold target, or none if it has none."""
    fields = {"target_metric": model.target_metric, "target_value": model.target_value}
    TrainingConfiguration.objects.update_or_create(phenotype=model.phenotype, defaults=fields)
