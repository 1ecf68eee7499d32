"""Queries for evaluations and for the labels that a model disagrees with."""

from typing import NamedTuple

from django.db.models import F, Q, QuerySet

from annotations.blinding import build_unblinded_filter
from annotations.labels.models import Label, LabelSource
from annotations.labels.queries import get_settled_labels
from chartreview.jobs.models import Job
from chartreview.notes.models import Split
from chartreview.studies.access import Actor
from chartreview.studies.models import Study
from phenotyping.classifiers.models import TrainedModel
from phenotyping.evaluation.jobs import GLOBAL_EXPLANATION_JOB
from phenotyping.evaluation.models import TestSetEvaluation

MIN_DISAGREEMENT_PROBABILITY = 0.9


class SuspectLabel(NamedTuple):
    label: Label
    probability: float
    """The model's probability that the chart is positive."""


def get_evaluations(study: Study) -> QuerySet[TestSetEvaluation]:
    """Return every test-set evaluation of `study`, oldest first, with the related rows that its `state` reads."""
    evaluations = TestSetEvaluation.objects.filter(phenotype__study=study).order_by("created_at", "pk")
    return evaluations.select_related("model", "definition", "phenotype__definition")


def get_explanation_jobs(model: TrainedModel) -> QuerySet[Job]:
    """Return the global explanation jobs whose first model is `model`."""
    return model.phenotype.study.jobs.filter(kind=GLOBAL_EXPLANATION_JOB.name, arguments__models__0=model.pk)


def list_suspected_label_errors(actor: Actor, model: TrainedModel) -> list[SuspectLabel]:
    """Return the training labels that the out-of-fold predictions of `model` contradict, the most confident first.

    Adjudicated labels and charts to which `actor` is blinded are omitted.
    """
    if model.ranks_only:
        return []
    is_suspect_positive = Q(positive=True, chart__predictions__probability__lte=1 - MIN_DISAGREEMENT_PROBABILITY)
    is_suspect_negative = Q(positive=False, chart__predictions__probability__gte=MIN_DISAGREEMENT_PROBABILITY)
    labels = (
        get_settled_labels(actor.study)
        .filter(
            is_suspect_positive | is_suspect_negative,
            build_unblinded_filter(actor),
            chart__predictions__model=model,
            chart__predictions__last_note_id=F("last_note_id"),
            phenotype=model.phenotype,
            chart__patient__split=Split.TRAIN,
        )
        .exclude(source=LabelSource.ADJUDICATION)
        .annotate(probability=F("chart__predictions__probability"))
        .select_related("chart")
    )
    suspects = [SuspectLabel(label, label.probability) for label in labels]
    return sorted(suspects, key=lambda suspect: -abs(suspect.probability - bool(suspect.label.positive)))
