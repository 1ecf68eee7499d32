"""Creating a phrase study and recording its ratings."""

import random
from collections.abc import Collection, Iterable, Mapping, Sequence

from django.db import transaction

from annotations.phenotypes.models import Phenotype
from chartreview.jobs.models import Job
from chartreview.lib.exceptions import UserError
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from phenotyping.classifiers.models import TrainedModel
from phenotyping.evaluation.actions import request_global_explanations
from phenotyping.evaluation.models import GlobalExplanation
from phenotyping.phrase_studies.models import MAX_PHRASE_STUDY_NAME_LENGTH, PhraseItem, PhraseRating, PhraseStudy
from phenotyping.phrase_studies.queries import group_candidate_models

PHRASE_RATER_ROLES = (Role.RATER, Role.SENIOR, Role.REVIEWER)
FEATURES_PER_MODEL = 5
MAX_COMMENT_LENGTH = 5000
PHRASE_RATING_SCALE = {
    0: "Unrelated",
    1: "Associated in clinical experience only",
    2: "Related, but not a definite sign",
    3: "A direct indicator",
}


def request_phrase_study(*, actor: Actor, name: str, model_titles: Collection[str]) -> Job:
    """Queue the job that explains the models with `model_titles`, at whose end `create_phrase_study` runs."""
    actor.require_role(Role.ADMIN)
    if not 0 < len(name.strip()) <= MAX_PHRASE_STUDY_NAME_LENGTH:
        raise UserError(f"A phrase study needs a name of up to {MAX_PHRASE_STUDY_NAME_LENGTH} characters.")
    models_by_title = group_candidate_models(actor.study)
    if not set(model_titles) <= models_by_title.keys():
        raise UserError(f"Choose from these models: {'; '.join(models_by_title)}.")
    models = [model for title in sorted(set(model_titles)) for model in models_by_title[title]]
    return request_global_explanations(actor=actor, models=models, phrase_study_name=name)


def create_phrase_study(*, actor: Actor, name: str, models: Sequence[TrainedModel]) -> None:
    """Create a study of the top features of `models`. A feature of several models is one item that counts for each."""
    phrase_study = actor.study.phrase_studies.create(name=name)
    items: dict[tuple[int, str], PhraseItem] = {}
    for explanation in GlobalExplanation.objects.filter(model__in=models).select_related("model"):
        model = explanation.model
        for text, chart_ids in _get_top_features(explanation).items():
            new_item = PhraseItem(phrase_study=phrase_study, phenotype_id=model.phenotype_id, text=text, origins=[])
            item = items.setdefault((model.phenotype_id, text), new_item)
            item.origins.append(model.title)
            item.charts = sorted({*item.charts, *chart_ids})
    shuffled_items = random.SystemRandom().sample(list(items.values()), len(items))
    PhraseItem.objects.bulk_create(shuffled_items)
    record_event(actor, "phrase_study.created", name=name, phrases=len(items))


@transaction.atomic
def record_phrase_ratings(
    *, actor: Actor, phrase_study: PhraseStudy, phenotype: Phenotype, scores: Mapping[int, int], comment: str = ""
) -> None:
    """Record `scores`, which must map the id of every item of `phenotype` to a score on the scale."""
    actor.require_role(*PHRASE_RATER_ROLES)
    assert actor.user
    item_ids = set(phrase_study.items.filter(phenotype=phenotype).values_list("pk", flat=True))
    if not item_ids or scores.keys() != item_ids or not set(scores.values()) <= PHRASE_RATING_SCALE.keys():
        raise UserError("Rate each phrase from 0 to 3.")
    PhraseRating.objects.bulk_create(
        PhraseRating(item_id=item_id, user=actor.user, score=score) for item_id, score in scores.items()
    )
    phrase_study.comments.create(phenotype=phenotype, user=actor.user, text=comment)
    record_event(actor, "phrases.rated", name=phrase_study.name, phenotype=phenotype.name)


def record_phrases_shown(actor: Actor, items: Iterable[PhraseItem]) -> None:
    """Audit a read of the charts that `items` quote, because a passage can be unique to one patient."""
    if chart_ids := {chart_id for item in items for chart_id in item.charts}:
        record_event(actor, "notes.read", charts=chart_ids)


def _get_top_features(explanation: GlobalExplanation) -> dict[str, set[int]]:
    """Return the text of each top feature, with the ids of the charts that it quotes.

    As in Gehrmann et al. (2018), a model with feature weights uses those, and a CNN uses its most salient phrases.
    """
    if explanation.features is not None:
        return {title.lower(): set() for _, title, weight in explanation.features[:FEATURES_PER_MODEL] if weight > 0}
    phrases = (explanation.by_saliency or explanation.by_contribution)[:FEATURES_PER_MODEL]
    return {phrase["text"]: {chart_id for chart_id, *_ in phrase["places"]} for phrase in phrases}
