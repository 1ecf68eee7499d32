"""Looking up phenotypes, and filtering rows to a phenotype's current meaning."""

from django.db.models import F, Model, QuerySet

from annotations.phenotypes.models import Definition, Phenotype
from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.columns import normalize_name
from chartreview.studies.models import Study


def list_phenotypes(study: Study) -> list[Phenotype]:
    """Return the study's phenotypes that are not retired, ordered by `position`."""
    phenotypes = _fetch_phenotypes(study)
    for phenotype in phenotypes:
        phenotype.study = study  # saves a query on each later access
    return phenotypes


@compiled_query
def _fetch_phenotypes(study: Study) -> QuerySet[Phenotype]:
    return Phenotype.objects.filter(study=study).select_related("definition")


def get_all_phenotypes(study: Study) -> QuerySet[Phenotype]:
    """Return the study's phenotypes including the retired ones, for code that reads or removes stored rows."""
    return Phenotype.all_objects.filter(study=study).select_related("definition")


def find_phenotype(study: Study, name: str, *, include_retired: bool = False) -> Phenotype | None:
    """Return the phenotype whose normalized name equals that of `name`: "alcohol_abuse" finds "Alcohol abuse"."""
    phenotypes = get_all_phenotypes(study) if include_retired else study.phenotypes.select_related("definition")
    normalized_name = normalize_name(name)
    return next((phenotype for phenotype in phenotypes if normalize_name(phenotype.name) == normalized_name), None)


def get_phenotype_by_name(study: Study, name: str, *, include_retired: bool = False) -> Phenotype:
    """Return the phenotype that `name` matches, or raise a `UserError` that lists the valid names."""
    phenotype = find_phenotype(study, name, include_retired=True)
    if phenotype is None:
        valid_names = ", ".join(study.phenotypes.values_list("name", flat=True)) or "none yet"
        raise UserError(f"There is no phenotype named “{name}”. Phenotypes: {valid_names}.")
    if not include_retired:
        check_not_retired(phenotype)
    return phenotype


def check_not_retired(phenotype: Phenotype) -> None:
    if phenotype.retired:
        raise UserError(f"{phenotype} is retired. An admin can restore it under Phenotypes.")


def reload_phenotype(phenotype: Phenotype) -> None:
    """Reload `phenotype` under the study's lock. Raise `ConflictError` if another request has deleted it."""
    try:
        phenotype.refresh_from_db()
    except Phenotype.DoesNotExist:
        raise ConflictError(f"{phenotype} has been deleted.") from None


def filter_current_meaning[Answer: Model](answers: QuerySet[Answer]) -> QuerySet[Answer]:
    """Keep the ratings or labels in `answers` whose definition has the phenotype's current meaning."""
    return answers.filter(definition__meaning=F("phenotype__definition__meaning"))


def get_current_meaning_definitions(phenotypes: list[Phenotype]) -> QuerySet[Definition]:
    """Return the current definitions of `phenotypes`, and the earlier versions that differ only in wording."""
    return Definition.objects.filter(phenotype__in=phenotypes, meaning=F("phenotype__definition__meaning"))
