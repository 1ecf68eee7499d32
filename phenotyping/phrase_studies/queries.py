"""Queries for the models that a phrase study can include, and for the studies that a user has yet to finish."""

from collections import defaultdict

from django.db.models import Exists, OuterRef, QuerySet

from chartreview.studies.access import Actor
from chartreview.studies.models import Study
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.phrase_studies.models import PhraseItem, PhraseRating, PhraseStudy


def group_candidate_models(study: Study) -> dict[str, list[TrainedModel]]:
    """Return, for each model title in alphabetical order, each phenotype's latest model with that title."""
    models = get_ready_models(study).filter(phenotype__retired=False, ranks_only=False).order_by("pk")
    latest_models = {
        (model.title, model.phenotype_id): model for model in models if model.capabilities.has_attributions
    }
    models_by_title = defaultdict(list)
    for title, phenotype_id in sorted(latest_models):
        models_by_title[title].append(latest_models[title, phenotype_id])
    return dict(models_by_title)


def get_unfinished_phrase_studies(actor: Actor) -> QuerySet[PhraseStudy]:
    """Return the phrase studies with an item that `actor` has not rated."""
    own_ratings = PhraseRating.objects.filter(item=OuterRef("pk"), user=actor.user)
    unrated_items = PhraseItem.objects.filter(~Exists(own_ratings), phrase_study=OuterRef("pk"))
    return actor.study.phrase_studies.filter(Exists(unrated_items))
