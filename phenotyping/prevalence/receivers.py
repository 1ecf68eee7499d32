"""The signal receivers that extend prevalence rounds and protect their phenotypes."""

from collections.abc import Collection
from typing import Any

from django.dispatch import receiver

from annotations.labels.signals import labels_settled
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.signals import phenotype_retiring
from chartreview.lib.exceptions import ConflictError
from chartreview.studies.models import Study
from phenotyping.prevalence.queries import get_surveys
from phenotyping.prevalence.supplementary_charts import add_supplementary_charts


@receiver(labels_settled)
def extend_patient_surveys(study: Study, charts: Collection[int], **_: Any) -> None:
    for survey in get_surveys(study).filter(by_patient=True).order_by("pk"):
        add_supplementary_charts(survey, charts)


@receiver(phenotype_retiring)
def check_prevalence_rounds(phenotype: Phenotype, **_: Any) -> None:
    """Keep a phenotype with an unfinished survey in use, or its raters would no longer be asked about it."""
    if survey := phenotype.surveys.filter(round__open=True, round__items__remaining__gt=0).first():
        raise ConflictError(f"The round “{survey.round.name}” is estimating {phenotype}. Finish or close it first.")
