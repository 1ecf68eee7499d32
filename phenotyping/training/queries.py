"""Queries that tell an admin whether a retrain is worthwhile, and whether a model can become active."""

from django.db.models import Count, Exists, OuterRef

from annotations.labels.queries import get_settled_labels
from chartreview.notes.models import Split
from chartreview.studies.models import Study
from phenotyping.classifiers.models import TrainedModel


def count_labels_since_training(study: Study) -> dict[int, int]:
    """Return, by phenotype primary key, the number of training labels that no activated model was trained on."""
    newer_models = TrainedModel.objects.filter(
        phenotype=OuterRef("phenotype"), activated_at__isnull=False, last_label_id__gte=OuterRef("pk")
    )
    new_labels = get_settled_labels(study).filter(
        ~Exists(newer_models), chart__patient__split=Split.TRAIN, phenotype__retired=False
    )
    return dict(new_labels.values_list("phenotype").annotate(Count("pk")))


def is_displacing_validated_model(model: TrainedModel) -> bool:
    """Return whether `model` only ranks, while the active model flags charts under the same or a later meaning."""
    if not model.ranks_only:
        return False
    flagging_models = model.phenotype.trained_models.filter(active=True, ranks_only=False)
    return flagging_models.filter(definition__meaning__gte=model.definition.meaning).exists()
