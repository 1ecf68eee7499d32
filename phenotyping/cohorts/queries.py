"""Queries for the human decisions that outrank a model's prediction."""

from django.db.models import F, QuerySet

from annotations.labels.models import Label, LabelSource
from annotations.labels.queries import get_settled_labels
from chartreview.studies.models import Study
from phenotyping.cohorts.models import Review, ReviewTrainingOptIn


def get_effective_reviews(study: Study) -> QuerySet[Review]:
    """Return the current reviews that are no withdrawal and were made under their phenotype's current meaning."""
    return Review.objects.filter(
        phenotype__study=study,
        current=True,
        positive__isnull=False,
        definition__meaning=F("phenotype__definition__meaning"),
    )


def get_non_review_labels(study: Study) -> QuerySet[Label]:
    """Return the settled labels that outrank reviews, which are all except the copies of reviews."""
    return get_settled_labels(study).exclude(source=LabelSource.REVIEW)


def is_review_training_enabled(study: Study) -> bool:
    return ReviewTrainingOptIn.objects.filter(study=study).exists()
