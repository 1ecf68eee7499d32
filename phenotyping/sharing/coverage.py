"""How many of an imported model's concepts and words occur in this study's notes."""

import re
from collections.abc import Iterable, Iterator, Mapping

from chartreview.lib.formatting import format_count
from chartreview.notes.queries import get_published_notes
from chartreview.studies.models import Study
from phenotyping.concepts.mentions import get_or_extract_mentions
from phenotyping.concepts.models import StudyVocabulary
from phenotyping.concepts.vocabularies import load_vocabulary
from phenotyping.engine.api import Bundle, unpack_mentions

SAMPLE_NOTE_COUNT = 1000


def describe_coverage(study: Study, bundle: Bundle, study_vocabulary: StudyVocabulary | None) -> Iterator[str]:
    """Yield sentences for the model card. Ordering by digest gives a reproducible pseudorandom sample of notes."""
    texts = dict(get_published_notes(study).order_by("digest").values_list("pk", "text")[:SAMPLE_NOTE_COUNT])
    if study_vocabulary and bundle.concept_ids:
        yield from _describe_concept_coverage(set(bundle.concept_ids), study_vocabulary, texts)
    if texts and bundle.words:
        yield _describe_word_coverage(bundle.words, texts)


def _describe_concept_coverage(
    concept_ids: set[str], study_vocabulary: StudyVocabulary, texts: Mapping[int, str]
) -> Iterator[str]:
    vocabulary = load_vocabulary(study_vocabulary.pk)
    known_count = len(concept_ids & vocabulary.concepts.keys())
    yield f"Of its {len(concept_ids):,} concepts, {known_count:,} are in this study's vocabulary."
    if not texts:
        return
    mentioned_ids: set[str] = set()
    for packed_mentions in get_or_extract_mentions(study_vocabulary.pk, texts).values():
        concept_indices = unpack_mentions(packed_mentions, vocabulary).concept_indices.tolist()
        mentioned_ids.update(vocabulary.concept_ids[index] for index in concept_indices)
    yield f"{len(concept_ids & mentioned_ids):,} of them occur in {_describe_sample(texts)}."


def _describe_word_coverage(features: Iterable[str], texts: Mapping[int, str]) -> str:
    model_words = {word for feature in features for word in feature.split()}
    note_words = {word for text in texts.values() for word in re.findall(r"\w+|\S", text.casefold())}
    return f"Of its {len(model_words):,} words, {len(model_words & note_words):,} occur in {_describe_sample(texts)}."


def _describe_sample(texts: Mapping[int, str]) -> str:
    return f"a sample of {format_count(len(texts), 'note')}"
