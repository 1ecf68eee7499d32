"""Deletes the phenotypes that an import created, when that import is undone."""

from django.db.models import Exists, OuterRef, QuerySet

from annotations.importing.models import ImportedPhenotype
from annotations.phenotype_management.actions import delete_phenotype
from annotations.phenotype_management.queries import is_last_phenotype_of_open_round, list_phenotype_usages
from annotations.phenotypes.models import Phenotype
from chartreview.notes.models import Import
from chartreview.studies.access import Actor


def get_created_phenotypes(source: Import) -> QuerySet[Phenotype]:
    """Return the phenotypes that an import created and that only `source` still names."""
    other_links = ImportedPhenotype.objects.filter(phenotype=OuterRef("pk")).exclude(source=source)
    return Phenotype.all_objects.filter(~Exists(other_links), import_links__source=source)


def delete_created_phenotypes(*, actor: Actor, source: Import) -> list[str]:
    """Delete the unused and unedited phenotypes that `source` created, and return sentences for the report.

    Call it under the study's lock, after the answers of `source` are removed.
    """
    deleted_names = []
    report = []
    for phenotype in get_created_phenotypes(source).select_related("definition"):
        if not phenotype.labels.exists() and not phenotype.ratings.exists():
            phenotype.disputes.filter(open=False, imported=None).delete()  # they arose from the removed answers
        if reason := _find_reason_to_keep(phenotype):
            report.append(f"Kept the phenotype {phenotype}, because {reason}.")
        else:
            delete_phenotype(actor=actor, phenotype=phenotype)
            deleted_names.append(phenotype.name)
    if deleted_names:
        noun = "phenotype" if len(deleted_names) == 1 else "phenotypes"
        report.insert(0, f"Deleted the {noun} {', '.join(deleted_names)}.")
    return report


def _find_reason_to_keep(phenotype: Phenotype) -> str | None:
    if usages := list_phenotype_usages(phenotype):
        return f"it has {', '.join(usages)}"
    if phenotype.current_definition.version > 1 or phenotype.keywords or phenotype.dictionary or phenotype.rule_id:
        return "it has been edited"
    if is_last_phenotype_of_open_round(phenotype):
        return "an open round asks about it"
    return None
