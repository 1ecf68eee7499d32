"""Editing a phenotype's keywords, and requesting the jobs that the keyword page depends on."""

from collections.abc import Sequence

from django.db import transaction

from annotations.blinding import READER_ROLES
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.validation import MAX_KEYWORD_LENGTH, validate_keywords
from chartreview.jobs.models import UNFINISHED_STATES, Job
from chartreview.jobs.queue import enqueue_job
from chartreview.lib.exceptions import UserError
from chartreview.notes.queries import get_published_charts
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from phenotyping.classifiers.jobs import MODELS_LANE
from phenotyping.keywords.jobs import COUNT_KEYWORDS_JOB, LEARN_RELATED_WORDS_JOB
from phenotyping.keywords.terms import normalize_keyword

KEYWORDS_LANE = "keywords"


@transaction.atomic
def update_keywords(*, actor: Actor, phenotype: Phenotype, add: Sequence[str] = (), remove: Sequence[str] = ()) -> None:
    """Add and remove keywords of `phenotype`, preserving concurrent changes to its other keywords.

    A keyword that normalizes to the same term as an existing one is not added.
    """
    actor.require_role(Role.ADMIN)
    if not all(normalize_keyword(keyword) and len(keyword) <= MAX_KEYWORD_LENGTH for keyword in add):
        raise UserError(f"A keyword needs a letter or digit, and can have up to {MAX_KEYWORD_LENGTH} characters.")
    lock_study(actor.study)
    phenotype.refresh_from_db()
    keywords = [keyword for keyword in phenotype.keywords if keyword not in remove]
    existing_terms = set(map(normalize_keyword, keywords))
    added_by_term = {normalize_keyword(keyword): keyword for keyword in add}
    keywords += [keyword for term, keyword in added_by_term.items() if term not in existing_terms]
    if add:  # A removal must succeed even if the remaining keywords exceed a limit.
        validate_keywords(keywords)
    if keywords != phenotype.keywords:
        phenotype.keywords = keywords
        phenotype.save(update_fields=["keywords"])
        record_event(actor, "phenotype.keywords_changed", phenotype=phenotype.name, keywords=len(keywords))


def request_keyword_count(*, actor: Actor, phenotype: Phenotype) -> Job:
    actor.require_role(*READER_ROLES)
    return enqueue_job(actor=actor, kind=COUNT_KEYWORDS_JOB, lane=KEYWORDS_LANE, arguments={"phenotype": phenotype.pk})


def request_related_words(*, actor: Actor) -> Job:
    """Return the study's unfinished job that learns related words, or queue one.

    The job shares the lane of training, so that the two never train the same word vectors concurrently.
    """
    actor.require_role(Role.ADMIN)
    if not get_published_charts(actor.study).exists():
        raise UserError("Related words are learned from the notes. Import some first.")
    unfinished_job = actor.study.jobs.filter(kind=LEARN_RELATED_WORDS_JOB.name, state__in=UNFINISHED_STATES).first()
    return unfinished_job or enqueue_job(actor=actor, kind=LEARN_RELATED_WORDS_JOB, lane=MODELS_LANE)
