"""The terms that a phenotype's name, definition and keywords imply, from which a model starts before any label."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, combinations, compress, filterfalse

import numpy as np

from phenotyping.engine.concepts.vocabulary import SemanticGroup, Vocabulary
from phenotyping.engine.concepts.word_lists import load_common_words
from phenotyping.engine.documents import Resources
from phenotyping.engine.embeddings.relatedness import MAX_RELATEDNESS
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.hints import DerivedTerm, Hints, TermSource
from phenotyping.engine.preprocessing.assertion import AssertionStatus, detect_assertion_statuses
from phenotyping.engine.preprocessing.normalization import normalize_token
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText
from phenotyping.engine.preprocessing.tokenizer import tokenize

FULL_WEIGHT = 1.0  # Of the name and of a keyword
NAME_WORDS_WEIGHT = 0.7  # Divided among the words of a longer name
KEYWORD_WORD_WEIGHT = 0.15  # Of one word of a longer keyword
SYNONYM_WEIGHT = 0.6
NARROWER_WEIGHT = 0.45
DEFINITION_WEIGHT = 0.35
MIN_SIMILAR_WEIGHT = 0.22  # A less similar word has a negligible prior, and is not listed.
STOP_WORD_COUNT = 20  # The most frequent words are not terms as part of a longer name.
MAX_TOPIC_WEIGHT = 0.2
TOPIC_WORD_COUNT = 40
MAX_TERM_COUNT = 200  # Apart from the topic words
MAX_TERM_WORDS = 3
MAX_NARROWER_CONCEPTS = 2000
MAX_DEFINITION_LENGTH = 5000  # In characters
# A term's prior extends to similar words only if the term has one of these sources.
EXPANDED_SOURCES = (TermSource.NAME, TermSource.SYNONYM)

_CLAUSE_BOUNDARY = re.compile(r"[.;]\s|\n")
_EXCLUSION = re.compile(r"\b(?:exclu|except|insufficient)", re.IGNORECASE)
_COMPARISON_OPERATOR = re.compile("[<>=≤≥]")


def derive_terms(hints: Hints, resources: Resources) -> list[DerivedTerm]:
    """Return the terms other than `hints.keywords` and `hints.removed_terms`, by descending weight.

    With word vectors, a term from the vocabulary or the definition is returned only if each word has a vector.
    """
    vectors = resources.vectors
    keywords = list_phrase_keywords(hints)
    excluded_texts = set(map(normalize_term, [*hints.removed_terms, *keywords]))
    keyword_terms = [term for keyword in keywords for term in _iterate_name_terms(keyword, vectors)]
    terms = list(_iterate_name_terms(hints.name, vectors))
    if resources.vocabulary:
        terms += _iterate_related_terms([hints.name, *keywords], resources.vocabulary)
        terms += _iterate_definition_terms(hints.definition, resources.vocabulary)
    terms = _drop_redundant_terms(_select_terms(terms, excluded_texts))
    if vectors:
        similar_words = _iterate_similar_words([*terms, *keyword_terms], vectors)
        terms = [term for term in terms if term.source == TermSource.NAME or _has_vectors(term.text, vectors)]
        terms += _select_terms(similar_words, excluded_texts | {term.text for term in terms})
    terms = sorted(terms, key=lambda term: (-term.weight, term.text.count(" ")))[:MAX_TERM_COUNT]
    if vectors:
        topic_words = _iterate_topic_words([*terms, *keyword_terms], vectors)
        terms += _select_terms(topic_words, excluded_texts | {term.text for term in terms})
    return terms


def list_phrase_keywords(hints: Hints) -> list[str]:
    """Return the keywords other than comparisons such as "LVEF <= 30"."""
    return [keyword for keyword in hints.keywords if not _COMPARISON_OPERATOR.search(keyword)]


def normalize_term(text: str) -> str:
    """Return the normalised words of `text`, separated by spaces."""
    tokens = tokenize(text)
    return " ".join(map(normalize_token, compress(tokens.surface_forms, ~tokens.is_punctuation)))


def _has_vectors(text: str, vectors: WordVectors) -> bool:
    return bool((vectors.symbol_table.encode(text.split()) >= FIRST_SYMBOL_ID).all())


def _select_terms(terms: Iterable[DerivedTerm], excluded_texts: set[str]) -> list[DerivedTerm]:
    """Return the highest-weighted term with each text that is neither empty nor in `excluded_texts`."""
    terms_by_text: dict[str, DerivedTerm] = {}
    for term in sorted(terms, key=lambda term: -term.weight):
        if term.text and term.text not in excluded_texts:
            terms_by_text.setdefault(term.text, term)
    return list(terms_by_text.values())


def _drop_redundant_terms(terms: Sequence[DerivedTerm]) -> list[DerivedTerm]:
    """Drop a term such as "morbid obesity" that contains another term of at least its weight."""
    weights = {term.text: term.weight for term in terms}

    def is_redundant(term: DerivedTerm) -> bool:
        words = term.text.split()
        parts = (" ".join(words[start:end]) for start, end in combinations(range(len(words) + 1), 2))
        return any(weights.get(part, 0) >= term.weight for part in parts if part != term.text)

    return list(filterfalse(is_redundant, terms))


def _iterate_name_terms(name: str, vectors: WordVectors | None) -> Iterator[DerivedTerm]:
    text = normalize_term(name)
    yield DerivedTerm(text, TermSource.NAME, FULL_WEIGHT)
    stop_words = vectors.words[:STOP_WORD_COUNT] if vectors else ()
    for word in text.split():
        if word not in stop_words:
            yield DerivedTerm(word, TermSource.NAME, round(NAME_WORDS_WEIGHT / len(text.split()), 2))


def _iterate_related_terms(texts: Sequence[str], vocabulary: Vocabulary) -> Iterator[DerivedTerm]:
    """Yield the terms of the concepts that `texts` name, and of their narrower concepts."""
    for concept_id in dict.fromkeys(chain.from_iterable(map(vocabulary.find_concepts, texts))):
        for text in _list_concept_terms(concept_id, vocabulary):
            yield DerivedTerm(text, TermSource.SYNONYM, SYNONYM_WEIGHT)
        for narrower_id in vocabulary.list_narrower_concepts(concept_id)[:MAX_NARROWER_CONCEPTS]:
            for text in _list_concept_terms(narrower_id, vocabulary):
                yield DerivedTerm(text, TermSource.NARROWER, NARROWER_WEIGHT)


def _list_concept_terms(concept_id: str, vocabulary: Vocabulary) -> list[str]:
    """Return the concept's short terms. A CNN ignores case, so an abbreviation such as "ALL" is omitted."""
    texts = (normalize_term(term) for term in vocabulary.get_terms(concept_id) if term.count(" ") < MAX_TERM_WORDS)
    return [text for text in texts if text.count(" ") < MAX_TERM_WORDS and text not in load_common_words()]


def _iterate_definition_terms(definition: str, vocabulary: Vocabulary) -> Iterator[DerivedTerm]:
    """Yield the longest vocabulary terms in those clauses of `definition` that have no negation or exclusion."""
    for clause in _CLAUSE_BOUNDARY.split(definition[:MAX_DEFINITION_LENGTH]):
        words = normalize_term(clause).split()
        if not words or _EXCLUSION.search(clause):
            continue
        if AssertionStatus.NEGATED in detect_assertion_statuses(TokenizedText([clause])):
            continue
        while words:
            prefixes = (" ".join(words[:length]) for length in range(MAX_TERM_WORDS, 0, -1))
            text = next((prefix for prefix in prefixes if prefix in _collect_finding_terms(vocabulary)), "")
            yield DerivedTerm(text, TermSource.DEFINITION, DEFINITION_WEIGHT)
            del words[: text.count(" ") + 1]


@lru_cache(1)
def _collect_finding_terms(vocabulary: Vocabulary) -> set[str]:
    """Return the lower-case terms of all concepts but anatomy, which is no evidence by itself."""
    concept_ids = (concept.id for concept in vocabulary.concepts.values() if concept.group != SemanticGroup.ANATOMY)
    terms = chain.from_iterable(map(vocabulary.get_terms, concept_ids))
    return {term.lower().replace("-", " ") for term in terms} - load_common_words()


def _iterate_similar_words(terms: Iterable[DerivedTerm], vectors: WordVectors) -> Iterator[DerivedTerm]:
    """Yield the words to which equation 6 extends the prior of the one-word `terms`."""
    for term in terms:
        if term.source in EXPANDED_SOURCES and term.text and " " not in term.text:
            weights = vectors.relatedness.get_scores(term.text)[FIRST_SYMBOL_ID:] * (term.weight / MAX_RELATEDNESS)
            for index in np.flatnonzero(weights >= MIN_SIMILAR_WEIGHT).tolist():
                yield DerivedTerm(vectors.words[index], TermSource.SIMILAR, round(float(weights[index]), 2))


def _iterate_topic_words(terms: Iterable[DerivedTerm], vectors: WordVectors) -> Iterator[DerivedTerm]:
    """Yield the words whose topic vectors are closest to the weighted sum of those of the one-word `terms`."""
    topics = vectors.topics.astype(np.float32)
    if len(topics) <= TOPIC_WORD_COUNT:
        return
    centroid = np.zeros(topics.shape[1], np.float32)
    for term in terms:
        row = vectors.symbol_table.encode([term.text])[0] - FIRST_SYMBOL_ID
        if 0 <= row < len(topics):
            centroid += term.weight**2 * topics[row]
    # The dot product favours frequent words and the cosine favours rare ones, so this is their geometric mean.
    scores = topics @ centroid / np.linalg.norm(topics, axis=1).clip(1e-6) ** 0.5
    rows = np.argsort(-scores, kind="stable")[:TOPIC_WORD_COUNT]
    margins = scores[rows] - scores[rows[-1]]
    weights = (MAX_TOPIC_WEIGHT * margins / max(margins[0], 1e-6)).tolist()
    for row, weight in zip(rows.tolist(), weights, strict=True):
        if round(weight, 2) and vectors.words[row][0].isalpha():
            yield DerivedTerm(vectors.words[row], TermSource.TOPIC, round(weight, 2))
