"""Longest-match search for a vocabulary's terms in many notes at once."""

import re
from typing import NamedTuple

import numpy as np

from phenotyping.engine.arrays import IndexArray, Int32Array
from phenotyping.engine.concepts.abbreviations import get_required_case, matches_abbreviation
from phenotyping.engine.concepts.matching.plurals import PluralNormalizer
from phenotyping.engine.concepts.matching.trie import UNKNOWN_WORD_ID, TermTrie
from phenotyping.engine.concepts.matching.words import WordSequence, find_match_offsets
from phenotyping.engine.concepts.vocabulary import Vocabulary
from phenotyping.engine.preprocessing.memoization import MemoizedFunction
from phenotyping.engine.preprocessing.normalization import fold_word
from phenotyping.engine.preprocessing.positions import SortedPositions, expand_ranges
from phenotyping.engine.preprocessing.sentences import PARAGRAPH_OR_ITEM
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

# A hyphen between two letters, possibly at the end of a line
_HYPHEN = re.compile(r"[-‐‑](?<=[^\W\d].)(?:[ ]*\r?\n[ ]*)?(?=[^\W\d])")
_MIN_UNHYPHENATED_LENGTH = 7  # "T-ALL" must not match "tall", nor "Retin-A" match "retina".


class TermMatches(NamedTuple):
    """Character spans, with one row per concept. The rows of one span are adjacent."""

    starts: IndexArray
    ends: IndexArray
    concept_indices: IndexArray


class TermMatcher:
    def __init__(self, vocabulary: Vocabulary) -> None:
        terms, concept_indices, required_cases = _list_term_variants(vocabulary)
        text = TokenizedText(terms)
        words = WordSequence.from_text(text)
        self._word_ids = _build_word_ids(words.surface_forms)
        self._trie = TermTrie(self._encode_words(words), words.starts.searchsorted(text.note_offsets))

        # The terms are sorted by trie node. Those of node `n` are the rows `_node_bounds[n] : _node_bounds[n + 1]`.
        order = self._trie.term_nodes.argsort(kind="stable")
        self._node_bounds = self._trie.term_nodes[order].searchsorted(np.arange(self._trie.node_count + 1))
        self._concept_indices = np.array(concept_indices, np.intp)[order]
        self._required_cases = np.array(required_cases, object)[order]
        self._is_abbreviation = self._required_cases.astype(bool)

    def find_matches(self, text: TokenizedText) -> TermMatches:
        """Return the matches in text order. Of two that overlap, keep the longer, and then the earlier."""
        words = WordSequence.from_text(text)
        segmentations = [words]
        if hyphenated := self._find_hyphenated_words(text, words):
            segmentations.append(words.join_pairs(hyphenated))
        paragraph_breaks = SortedPositions(find_match_offsets(PARAGRAPH_OR_ITEM, text.layout.logical_text))
        candidates = [self._find_candidates(text, segmentation, paragraph_breaks) for segmentation in segmentations]
        starts, ends, concept_indices = map(np.concatenate, zip(*candidates, strict=True))

        segmentation_indices = np.arange(len(candidates)).repeat([len(matches.starts) for matches in candidates])
        span_bounds = np.append(_find_run_starts(starts, ends, segmentation_indices), len(starts))
        spans = _select_longest_spans(starts[span_bounds[:-1]], ends[span_bounds[:-1]])
        rows = expand_ranges(span_bounds[spans], span_bounds[spans + 1])
        # Two terms of one concept can have the same normalized form.
        rows = rows[_find_run_starts(starts[rows], concept_indices[rows])]
        return TermMatches(starts[rows], ends[rows], concept_indices[rows])

    def _find_candidates(
        self, text: TokenizedText, words: WordSequence, paragraph_breaks: SortedPositions
    ) -> TermMatches:
        """Return every valid match in `words`, including those that overlap."""
        prefixes = self._trie.match_prefixes(self._encode_words(words))
        start_words, end_words, nodes = map(np.concatenate, zip(*prefixes, strict=True))

        # Expand each matched prefix to one row per term that ends at its node.
        terms = expand_ranges(self._node_bounds[nodes], self._node_bounds[nodes + 1])
        prefix_indices = np.arange(len(nodes)).repeat(self._node_bounds[nodes + 1] - self._node_bounds[nodes])
        start_words = start_words[prefix_indices]
        end_words = end_words[prefix_indices]
        starts = words.starts[start_words]
        ends = words.ends[end_words - 1]

        is_abbreviation = self._is_abbreviation[terms]
        has_required_case = is_abbreviation.copy()
        has_required_case[is_abbreviation] = _check_abbreviations(
            self._required_cases[terms[is_abbreviation]].tolist(),
            start_words[is_abbreviation],
            end_words[is_abbreviation],
            text,
            words,
        )
        # A matching abbreviation excludes the other terms of its span: "AIDS" is not the plural of "aid".
        is_excluded = np.isin(prefix_indices, prefix_indices[has_required_case])
        is_valid = has_required_case | ~(is_abbreviation | is_excluded)
        is_valid &= (end_words - start_words == 1) | (paragraph_breaks.find_next(starts) >= ends)
        return TermMatches(starts[is_valid], ends[is_valid], self._concept_indices[terms[is_valid]])

    def _encode_words(self, words: WordSequence) -> Int32Array:
        return np.array(self._word_ids.get_many(words.surface_forms), np.int32).take(words.form_indices)

    def _find_hyphenated_words(self, text: TokenizedText, words: WordSequence) -> list[int]:
        """Return the index of the first part of each hyphenated word that the vocabulary has without the hyphen."""
        indices = []
        for index in words.ends.searchsorted(find_match_offsets(_HYPHEN, text.string)).tolist():
            parts = words.get_forms(index, index + 2)
            if len(parts) == 2 and self._word_ids["".join(parts)] != UNKNOWN_WORD_ID:
                indices.append(index)
        return indices


def _list_term_variants(vocabulary: Vocabulary) -> tuple[list[str], list[int], list[str]]:
    """Return the strings to match, with the concept index and the required case (or "") of each."""
    variants = []
    concept_indices = []
    required_cases = []
    for concept_index, concept_id in enumerate(vocabulary.concept_ids):
        synonyms = vocabulary.get_terms(concept_id)
        for term in synonyms:
            required_case = get_required_case(term, synonyms)
            for variant in _list_variants(term, is_abbreviation=bool(required_case)):
                variants.append(variant)
                concept_indices.append(concept_index)
                required_cases.append(required_case)
    return variants, concept_indices, required_cases


def _list_variants(term: str, *, is_abbreviation: bool) -> list[str]:
    if is_abbreviation:
        return [term, f"{term}s"]  # An abbreviation is too short for `PluralNormalizer`.
    if "-" in term:
        unhyphenated = _HYPHEN.sub("", term)
        if _MIN_UNHYPHENATED_LENGTH <= len(unhyphenated) < len(term):
            return [term, unhyphenated]
    return [term]


def _build_word_ids(known_forms: list[str]) -> MemoizedFunction[int]:
    """Return a mapping from any surface form to an id, which its folded, singular and plural forms share."""
    known_words = [fold_word(form) for form in known_forms]
    normalize_word = PluralNormalizer(known_words).normalize_word
    canonical_forms = dict.fromkeys(map(normalize_word, known_words))
    word_ids = {word: word_id for word_id, word in enumerate(canonical_forms, 1)}
    return MemoizedFunction(lambda form: word_ids.get(normalize_word(fold_word(form)), UNKNOWN_WORD_ID))


def _check_abbreviations(
    required_cases: list[str], starts: IndexArray, ends: IndexArray, text: TokenizedText, words: WordSequence
) -> list[bool]:
    """Return whether each range of `words` matches its abbreviation, given the adjacent words of the same note."""
    note_bounds = SortedPositions(words.starts.searchsorted(text.note_offsets))
    window_starts = np.maximum(starts - 1, note_bounds.find_previous(starts + 1))
    window_ends = np.minimum(ends + 1, note_bounds.find_next(ends))
    windows = np.stack([window_starts, starts, ends, window_ends], 1).tolist()
    results = []
    for required_case, (window_start, start, end, window_end) in zip(required_cases, windows, strict=True):
        adjacent_forms = words.get_forms(window_start, start) + words.get_forms(end, window_end)
        results.append(matches_abbreviation(required_case, words.get_forms(start, end), adjacent_forms))
    return results


def _select_longest_spans(starts: IndexArray, ends: IndexArray) -> IndexArray:
    """Return the indices of non-overlapping spans in text order, preferring longer, earlier and first-listed ones."""
    order = np.lexsort((starts, starts - ends))
    is_covered = bytearray(ends.max(initial=0))
    selected = []
    for index, start, end in zip(order.tolist(), starts[order].tolist(), ends[order].tolist(), strict=True):
        # Checking both ends suffices, because a span cannot enclose one that is at least as long.
        if not (is_covered[start] or is_covered[end - 1]):
            is_covered[start:end] = b"\1" * (end - start)
            selected.append(index)
    return np.array(selected, np.intp)[starts[selected].argsort()]


def _find_run_starts(*columns: IndexArray) -> IndexArray:
    """Return the indices of the rows that differ from the previous row in any of `columns`."""
    return np.flatnonzero(np.diff(columns, prepend=-1).any(0))
