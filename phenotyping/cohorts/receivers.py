"""The signal receivers that keep cohorts and reviews consistent with phenotypes and notes."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.signals import phenotype_references_requested
from chartreview.notes.models import Note
from chartreview.notes.signals import notes_removing
from phenotyping.cohorts.actions.reviews import delete_reviews_of_notes
from phenotyping.cohorts.criteria import CohortCriteria


@receiver(phenotype_references_requested)
def list_cohort_references(phenotype: Phenotype, **_: Any) -> list[str]:
    """Report a cohort's use of `phenotype`, whose id is stored in JSON, where no foreign key protects it."""
    stored_criteria = phenotype.study.cohorts.values_list("criteria", flat=True)
    is_used = any(phenotype.pk in CohortCriteria.from_json(criteria).phenotype_ids for criteria in stored_criteria)
    return ["cohorts"] if is_used else []


@receiver(notes_removing)
def remove_dependent_reviews(notes: QuerySet[Note], **_: Any) -> None:
    delete_reviews_of_notes(notes)
