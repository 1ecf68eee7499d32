"""The ratings that count towards labels, and the questions of a worksheet."""

from django.db.models import QuerySet

from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import filter_current_meaning, list_phenotypes
from annotations.rating.models import Rating
from annotations.rounds.models import Worksheet
from chartreview.lib.db.expressions import Unindexed
from chartreview.studies.access import Actor
from chartreview.studies.models import Study


def get_counted_ratings(study: Study) -> QuerySet[Rating]:
    """Return the main-round and imported ratings under the current meaning, including those that were amended."""
    ratings = Rating.objects.alias(study=Unindexed("phenotype__study"))
    return filter_current_meaning(ratings.filter(study=study.pk, submission__is_counted=True))


def list_asked_phenotypes(actor: Actor, worksheet: Worksheet) -> list[Phenotype]:
    return [phenotype for phenotype in list_phenotypes(actor.study) if worksheet.item.has_question(phenotype)]
