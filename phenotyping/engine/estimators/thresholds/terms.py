"""The terms that may name a quantity, and how likely two are to be synonyms. Nothing here depends on labels."""

from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np

from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.measurements.chart_index import ChartIndex, Term
from phenotyping.engine.measurements.lexicon import split_name
from phenotyping.engine.measurements.number_index import get_word_id
from phenotyping.engine.measurements.quantities import QUANTITIES
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID

MAX_TERMS_PER_WORD = 4
MIN_UNIT_FRACTION = 0.25  # A term has a unit if at least this fraction of its values are written with it.
NEIGHBOR_COUNT = 8
MIN_NEIGHBOR_COSINE = 0.6
MIN_ABBREVIATION_LENGTH = 2
MAX_KNOWN_FRACTION = 0.5  # A word that mostly names known quantities adds nothing to another known quantity.
MAX_COOCCURRENCE_FRACTION = 0.25

# The prior log odds that a term with compatible values is a synonym
ABBREVIATION_LOG_ODDS = 0.5
NEIGHBOR_LOG_ODDS = -2.5
SAME_UNIT_LOG_ODDS = -4.0
UNRELATED_LOG_ODDS = -5.0


class TermCatalog:
    def __init__(self, index: ChartIndex, vectors: WordVectors | None) -> None:
        self._index = index
        self._vectors = vectors
        self.list_terms = cache(self._list_terms)
        self.get_unit = cache(self._choose_unit)
        self.list_related_word_ids = cache(self._list_related_word_ids)
        self._get_neighbors = cache(self._find_neighbors)

    def compute_head_fraction(self, term: Term) -> float:
        """Return how often `term` ends the name, as "fraction" does and "recent" does not. A known quantity has 2."""
        if term.quantity:
            return 2.0
        names = [split_name(occurrence.measurement.name) for occurrence in self._index.find_term(term)]
        return sum(name[-len(term.words) :] == term.words for name in names) / max(len(names), 1)

    def _compute_known_fraction(self, term: Term) -> float:
        """Return the fraction of the measurements of `term` that are of some known quantity."""
        occurrences = self._index.find_term(term)
        return sum(bool(occurrence.measurement.quantity) for occurrence in occurrences) / max(len(occurrences), 1)

    def compute_synonym_prior(self, terms: Sequence[Term], candidate: Term) -> float:
        """Return the prior log odds that `candidate` names the same quantity as `terms`."""
        if any(term.quantity for term in terms) and self._compute_known_fraction(candidate) > MAX_KNOWN_FRACTION:
            return -np.inf
        return max(self._compute_pair_prior(term, candidate) for term in terms)

    def _compute_pair_prior(self, term: Term, candidate: Term) -> float:
        if self._is_listed_together(term, candidate):
            return UNRELATED_LOG_ODDS
        names = self._list_names(term)
        candidate_names = self._list_names(candidate)
        if _is_abbreviation(term.words, candidate_names) or _is_abbreviation(candidate.words, names):
            return ABBREVIATION_LOG_ODDS
        if not self._get_neighbors(term).isdisjoint(phrase[-1] for phrase in candidate.list_index_phrases()):
            return NEIGHBOR_LOG_ODDS
        return SAME_UNIT_LOG_ODDS if self.get_unit(term) == self.get_unit(candidate) != "" else UNRELATED_LOG_ODDS

    def _list_terms(self, word_id: int) -> list[Term]:
        """Return the most frequent of the word itself, its bigrams and the known quantities whose names contain it."""
        counts: Counter[Term] = Counter()
        for occurrence in self._index.find_near_words([[word_id]]):
            measurement = occurrence.measurement
            if measurement.quantity and word_id in _get_index_word_ids(measurement.quantity):
                counts[Term(measurement.quantity)] += 1
            words = measurement.words
            for position, word in enumerate(words):
                if get_word_id(word) == word_id:
                    phrases = (words[max(position - 1, 0) : position + 1], (word,), words[position : position + 2])
                    counts.update(Term(words=phrase) for phrase in dict.fromkeys(phrases))
        return [term for term, count in counts.most_common(MAX_TERMS_PER_WORD) if count > 1]

    def _choose_unit(self, term: Term) -> str:
        """Return the most frequent unit of `term`, or ""."""
        units = [occurrence.measurement.resolve_unit().symbol for occurrence in self._index.find_term(term)]
        for unit, count in Counter(filter(None, units)).most_common(1):
            return unit if count >= MIN_UNIT_FRACTION * len(units) else ""
        return ""

    def _list_related_word_ids(self, term: Term) -> list[int]:
        """Return the ids of the possible abbreviations of `term`, and of its neighbours among the word vectors."""
        acronyms = {acronym for name in self._list_names(term) for acronym in _list_acronyms(name)}
        words = self._vectors.words if self._vectors else []
        variants = (
            [word for word in words if word.endswith(term.words) and word != term.words[-1]]
            if len(term.words) == 1
            else []
        )
        related_words = {*acronyms, *variants[:NEIGHBOR_COUNT], *self._get_neighbors(term)}
        return [get_word_id(word) for word in sorted(related_words)]

    def _find_neighbors(self, term: Term) -> frozenset[str]:
        vectors = self._vectors
        if vectors is None or term.quantity:  # A known quantity has its own list of synonyms.
            return frozenset()
        word = term.list_index_phrases()[0][-1]
        cosines = vectors.matrix[FIRST_SYMBOL_ID:] @ vectors.matrix[vectors.symbol_table.get_word_id(word)]
        rows = np.argsort(-cosines)[: NEIGHBOR_COUNT + 1]
        return frozenset(vectors.words[row] for row in rows if cosines[row] >= MIN_NEIGHBOR_COSINE)

    def _list_names(self, term: Term) -> list[tuple[str, ...]]:
        """Return the words of each full name that contains `term` in more than one measurement."""
        if term.quantity:
            return [split_name(spelling) for spelling in QUANTITIES[term.quantity].spellings]
        counts = Counter(occurrence.measurement.words for occurrence in self._index.find_term(term))
        return [term.words, *(words for words, count in counts.items() if count > 1)]

    def _is_listed_together(self, term: Term, candidate: Term) -> bool:
        """Return whether charts often give `candidate` another value than `term`, as they do FVC and FEV1."""
        values = {(item.chart_index, item.measurement.value) for item in self._index.find_term(term)}
        chart_indices = {chart_index for chart_index, _ in values}
        conflicts = [
            item.chart_index in chart_indices and (item.chart_index, item.measurement.value) not in values
            for item in self._index.find_term(candidate)
        ]
        return sum(conflicts) > MAX_COOCCURRENCE_FRACTION * len(conflicts)


@cache
def _get_index_word_ids(quantity: str) -> frozenset[int]:
    return frozenset(get_word_id(word) for phrase in Term(quantity).list_index_phrases() for word in phrase)


def _list_acronyms(name: tuple[str, ...]) -> list[str]:
    """Return the initials of each suffix of `name`: "lvef", "vef" and "ef"."""
    initials = "".join(word[0] for word in name)
    return [initials[start:] for start in range(len(initials) - MIN_ABBREVIATION_LENGTH + 1)]


def _is_abbreviation(words: tuple[str, ...], names: list[tuple[str, ...]]) -> bool:
    """Return whether `words` is an acronym of one of `names`, or a short name that ends one, like "a1c" in "hba1c"."""
    if len(words) != 1 or len(words[0]) < MIN_ABBREVIATION_LENGTH:
        return False
    (word,) = words
    return any(
        word in _list_acronyms(name) or (name[-1].endswith(word) and 0 < len(name[-1]) - len(word) <= 2)
        for name in names
    )
