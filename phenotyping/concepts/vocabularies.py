"""Storage of a study's vocabularies, with a per-process cache of the deserialized ones."""

from functools import cache, lru_cache

from django.db.models import QuerySet

from chartreview.studies.models import Study
from phenotyping.concepts.models import StudyVocabulary
from phenotyping.engine.api import Vocabulary, build_default_vocabulary

DEFAULT_VOCABULARY_NAME = "Open vocabularies"


def get_vocabularies(study: Study) -> QuerySet[StudyVocabulary]:
    """Return the vocabularies of `study`, newest first. The first is the current one."""
    return study.vocabularies.defer("data", "counts").order_by("-pk")


def get_or_create_vocabulary(study: Study) -> StudyVocabulary:
    """Return the current vocabulary of `study`, storing the default one if it has none.

    The study keeps its own copy of the default, so that upgrading the data packages does not change its models.
    """
    current = get_vocabularies(study).first()
    return current or store_vocabulary(study, _get_default_vocabulary(), DEFAULT_VOCABULARY_NAME)


def get_imported_vocabulary(study: Study) -> StudyVocabulary | None:
    """Return the current vocabulary of `study`, unless it has none or only its copy of the default one."""
    current = get_vocabularies(study).first()
    return current if current and current.name != DEFAULT_VOCABULARY_NAME else None


def load_term_vocabulary(study: Study) -> Vocabulary:
    """Return the vocabulary that terms are derived from: the imported one, or else the installed default.

    A study's copy of the default is not used, because one that an earlier release stored has no is-a relations.
    """
    imported = get_imported_vocabulary(study)
    return load_vocabulary(imported.pk) if imported else _get_default_vocabulary()


def store_vocabulary(study: Study, vocabulary: Vocabulary, name: str) -> StudyVocabulary:
    return study.vocabularies.create(
        name=name[:200],
        fingerprint=vocabulary.fingerprint,
        concepts=len(vocabulary.concepts),
        terms=vocabulary.term_count,
        sources=vocabulary.sources,
        data=vocabulary.to_bytes(),
    )


def load_vocabulary(vocabulary_id: int) -> Vocabulary:
    fingerprint = StudyVocabulary.objects.values_list("fingerprint", flat=True).get(pk=vocabulary_id)
    return _load_by_fingerprint(fingerprint)


@cache
def _get_default_vocabulary() -> Vocabulary:
    return build_default_vocabulary()


@lru_cache(maxsize=2)
def _load_by_fingerprint(fingerprint: str) -> Vocabulary:
    [data] = StudyVocabulary.objects.filter(fingerprint=fingerprint).values_list("data", flat=True)[:1]
    return Vocabulary.from_bytes(bytes(data))
