"""Keyword suggestions: the nearest neighbours of a phenotype's terms in the study's word embeddings."""

from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from annotations.phenotypes.models import Phenotype
from chartreview.notes.search.tokens import fold_text
from phenotyping.classifiers.models import Vectors
from phenotyping.engine.api import FIRST_SYMBOL_ID, EngineError, WordVectors
from phenotyping.keywords.comparisons import parse_measurement_comparison
from phenotyping.keywords.terms import compile_term_pattern, get_term_weights

Vector = NDArray[np.float32]

MAX_SUGGESTIONS = 16
MIN_SUGGESTION_LENGTH = 3
# Compresses the term weights, so that one word of the phenotype's name counts only a little less than a keyword.
TERM_WEIGHT_EXPONENT = 0.25
# A score falls by RANK_PENALTY * ln(frequency rank + RANK_OFFSET): a rare word has a noisy vector and finds few charts.
RANK_PENALTY = 0.04
RANK_OFFSET = 1000


def suggest_related_words(phenotype: Phenotype) -> list[str] | None:
    """Return suggestions for `phenotype`, best first, or None if the job that learns them has not run."""
    vectors = phenotype.study.vectors.exclude(widespread=None).only("created_at").order_by("pk").last()
    if vectors is None:
        return None
    try:
        index = _load_index(vectors.pk, vectors.created_at)
    except EngineError:
        # The vectors are corrupt. A corpus size of 0 marks them as outdated, so the next job replaces them.
        Vectors.objects.filter(pk=vectors.pk).update(characters=0, widespread=None)
        return None
    term_weights = get_term_weights(phenotype)
    return index.find_related_words(
        {term: weight for term, weight in term_weights.items() if not parse_measurement_comparison(term)}
    )


class RelatedWordIndex:
    """A similarity search over `vectors`.

    `widespread_mask` has one byte per word. Any word can be queried, but only those with a 1 are suggested.
    """

    def __init__(self, vectors: WordVectors, widespread_mask: bytes) -> None:
        self._candidate_rows = np.flatnonzero(np.frombuffer(widespread_mask, bool))
        self._words = vectors.words
        self._matrix = vectors.matrix[FIRST_SYMBOL_ID:]
        self._folded_words = list(map(fold_text, self._words))
        # Joining the words lets a term's pattern find all of its matches in one pass.
        self._joined_words = " ".join(self._folded_words)
        self._word_ends = np.cumsum([len(word) + 1 for word in self._folded_words])

    def find_related_words(self, term_weights: Mapping[str, float]) -> list[str]:
        """Return the words most similar to the terms, excluding those that a word of a term already matches."""
        term_vectors = np.array([self._embed_term(term) for term in term_weights])
        if not term_vectors.any():
            return []
        similarities = self._matrix @ term_vectors.T * np.array(list(term_weights.values())) ** TERM_WEIGHT_EXPONENT
        scores = (similarities.max(1) + similarities.mean(1)) / 2  # Close to one term, and not far from the others
        scores -= RANK_PENALTY * np.log(np.arange(len(scores)) + RANK_OFFSET)

        patterns = [compile_term_pattern(word) for term in term_weights for word in term.split()]
        word_by_singular: dict[str, str] = {}
        for row in self._candidate_rows[np.argsort(-scores[self._candidate_rows])]:
            word = self._words[row]
            folded_word = self._folded_words[row]
            is_matched = any(pattern.search(folded_word) for pattern in patterns)
            if len(word) >= MIN_SUGGESTION_LENGTH and folded_word[:1].isalpha() and not is_matched:
                word_by_singular.setdefault(folded_word.removesuffix("s"), word)
            if len(word_by_singular) == MAX_SUGGESTIONS:
                break
        return list(word_by_singular.values())

    def _embed_term(self, term: str) -> Vector:
        return _normalize_vector(np.sum([self._embed_word(word) for word in term.split()], axis=0))

    def _embed_word(self, word: str) -> Vector:
        """Average the vectors of the forms that `word` matches, weighted by Zipf's estimate of frequency, 1 / rank."""
        offsets = [match.start() for match in compile_term_pattern(word).finditer(self._joined_words)]
        rows = self._word_ends.searchsorted(offsets, side="right")
        return _normalize_vector((self._matrix[rows] / (rows[:, None] + 1)).sum(0))


def _normalize_vector(vector: Vector) -> Vector:
    return np.asarray(vector / (np.linalg.norm(vector) or 1), np.float32)


@lru_cache(maxsize=2)
def _load_index(vectors_id: int, created_at: datetime) -> RelatedWordIndex:
    """`created_at` is part of the cache key, because a restored database can reuse a primary key."""
    data, widespread_mask = Vectors.objects.values_list("data", "widespread").get(pk=vectors_id, created_at=created_at)
    return RelatedWordIndex(WordVectors.from_bytes(bytes(data)), bytes(widespread_mask or b""))
