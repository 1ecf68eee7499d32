"""Finds the changes of a definition's meaning that a rater must be told about."""

from collections.abc import Sequence

from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from annotations.phenotypes.models import Definition, Phenotype
from annotations.phenotypes.queries import list_phenotypes
from annotations.rating.models import Rating
from annotations.rounds.models import RoundItem, Worksheet
from chartreview.studies.models import Study, User

IS_OUTDATED = Q(definition__meaning__lt=F("phenotype__definition__meaning"))
"""Matches ratings that were given under an earlier meaning of their phenotype."""


def find_unseen_meaning_changes(user: User, phenotypes: Sequence[Phenotype]) -> list[Phenotype]:
    """Return those of `phenotypes` that `user` last rated under an earlier meaning."""
    redefined_phenotypes = _filter_redefined(phenotypes)
    if not redefined_phenotypes:
        return []
    ratings = Rating.objects.filter(phenotype=OuterRef("pk"), submission__rater=user).order_by("-pk")
    unseen_ids = set(
        Phenotype.objects.filter(pk__in=[phenotype.pk for phenotype in redefined_phenotypes])
        .alias(last_rated_meaning=Subquery(ratings.values("definition__meaning")[:1]))
        .filter(last_rated_meaning__lt=F("definition__meaning"))
        .values_list("pk", flat=True)
    )
    return [phenotype for phenotype in redefined_phenotypes if phenotype.pk in unseen_ids]


def find_meaning_changes(user: User, worksheet: Worksheet, phenotypes: Sequence[Phenotype]) -> list[Phenotype]:
    """Return the `phenotypes` that `user` answered under an earlier meaning: last, on this chart, or in the draft."""
    redefined_phenotypes = _filter_redefined(phenotypes)
    if not redefined_phenotypes:
        return []
    changed_ids = {phenotype.pk for phenotype in find_unseen_meaning_changes(user, redefined_phenotypes)}
    if not worksheet.submitted_at:
        ratings = Rating.objects.filter(IS_OUTDATED, submission__chart=worksheet.item.chart_id, submission__rater=user)
        changed_ids.update(ratings.values_list("phenotype", flat=True))
    if worksheet.draft:
        definition_ids = [answer["definition"] for answer in worksheet.draft["answers"]]
        definitions = Definition.objects.filter(pk__in=definition_ids, meaning__lt=F("phenotype__definition__meaning"))
        changed_ids.update(definitions.values_list("phenotype", flat=True))
    return [phenotype for phenotype in redefined_phenotypes if phenotype.pk in changed_ids]


def find_dropped_questions(study: Study, item: RoundItem, asked_phenotypes: Sequence[Phenotype]) -> list[Phenotype]:
    """Return the phenotypes that `item` no longer asks, because their meaning changed after its first rating."""
    original_ids = set(map(int, item.questions or ()))
    dropped_ids = original_ids - {phenotype.pk for phenotype in asked_phenotypes}
    if not dropped_ids:
        return []
    return [phenotype for phenotype in list_phenotypes(study) if phenotype.pk in dropped_ids]


def get_outdated_ratings(worksheet: Worksheet) -> QuerySet[Rating]:
    """Return the worksheet's submitted ratings that no longer count."""
    ratings = Rating.objects.filter(IS_OUTDATED, submission__worksheet=worksheet, current=True)
    return ratings.select_related("phenotype").order_by("phenotype__position")


def _filter_redefined(phenotypes: Sequence[Phenotype]) -> list[Phenotype]:
    return [phenotype for phenotype in phenotypes if phenotype.current_definition.has_earlier_meaning]
