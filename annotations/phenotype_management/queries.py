"""Finds the stored rows that depend on a phenotype, which restrict how it can be edited or deleted."""

from django.db import models
from django.utils.text import get_text_list

from annotations.phenotypes.models import Definition, Phenotype
from annotations.phenotypes.queries import filter_current_meaning, get_current_meaning_definitions
from annotations.phenotypes.signals import phenotype_references_requested
from annotations.rounds.models import RoundItem

# Both constants are keyed by `model_name`, because most of these models belong to higher packages.
OWNED_MODELS = frozenset(
    {
        "definition",
        "derivedtermlist",
        "importedphenotype",
        "modelversioncounter",
        "removedterm",
        "repeatedanswer",
        "trainingconfiguration",
    }
)
"""Their rows describe the phenotype itself and are deleted with it. Any other foreign key prevents deletion."""
USAGE_NAMES = {
    "activelearninground_phenotypes": "active learning rounds",
    "phrasecomment": "phrase studies",
    "phraseitem": "phrase studies",
    "survey": "prevalence rounds",
    "testsetevaluation": "test-set evaluations",
    "trainedmodel": "models",
    "trial": "a running training job",
}
"""The names that pages use, where they differ from a model's `verbose_name_plural`."""


def list_phenotype_usages(phenotype: Phenotype) -> list[str]:
    """Return a name for each kind of stored row that refers to `phenotype`, such as "labels" or "cohorts"."""
    usages = set()
    for relation in list_reverse_relations(Phenotype):
        model = relation.field.model
        model_name = str(model._meta.model_name)
        if model_name not in OWNED_MODELS and model._base_manager.filter(**{relation.field.name: phenotype}).exists():
            usages.add(USAGE_NAMES.get(model_name, str(model._meta.verbose_name_plural)))
    for _, names in phenotype_references_requested.send(Phenotype, phenotype=phenotype):
        usages.update(names or ())
    return sorted(usages)


def format_phenotype_usages(phenotype: Phenotype) -> str:
    """Join the usages of `phenotype` as in "labels, models and ratings". The result is empty if it is unused."""
    return str(get_text_list(list_phenotype_usages(phenotype), "and"))


def is_last_phenotype_of_open_round(phenotype: Phenotype) -> bool:
    """Return whether an open round with unrated charts would have no question without `phenotype`."""
    if phenotype.retired or phenotype.study.phenotypes.exclude(pk=phenotype.pk).exists():
        return False
    return RoundItem.objects.filter(round__study=phenotype.study, round__open=True, remaining__gt=0).exists()


def can_delete_phenotype(phenotype: Phenotype) -> bool:
    return not list_phenotype_usages(phenotype) and not is_last_phenotype_of_open_round(phenotype)


def has_ratings(phenotype: Phenotype) -> bool:
    """Return whether any rating was given under the current meaning."""
    return filter_current_meaning(phenotype.ratings.all()).exists()


def has_answers(phenotype: Phenotype) -> bool:
    """Return whether any rating or label was given under the current meaning."""
    return has_ratings(phenotype) or filter_current_meaning(phenotype.labels.all()).exists()


def is_meaning_in_use(phenotype: Phenotype) -> bool:
    """Return whether any row, such as a rating, a review or a model, was made under the current meaning."""
    definitions = get_current_meaning_definitions([phenotype])
    return any(
        relation.field.model._base_manager.filter(phenotype=phenotype, definition__in=definitions).exists()
        for relation in list_reverse_relations(Definition)
        if relation.one_to_many  # excludes Phenotype.definition
    )


def list_reverse_relations(model: type[models.Model]) -> list[models.ManyToOneRel]:
    """Return a relation for each foreign key or one-to-one field, in any app, that refers to `model`."""
    return [field for field in model._meta.get_fields(include_hidden=True) if isinstance(field, models.ManyToOneRel)]
