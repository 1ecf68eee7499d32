"""The occurrences of terms in notes, with their assertion status."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from chartreview.notes.search.tokens import fold_text, map_folded_offsets
from phenotyping.engine.api import NOT_AFFIRMED, ContextDetector, Modifier, TokenizedText, classify_measurements
from phenotyping.keywords.comparisons import parse_measurement_comparison
from phenotyping.keywords.terms import compile_term_pattern

EXCLUSION_REASONS = {
    Modifier.FAMILY: "About a relative",
    Modifier.NEGATED: "Negated",
    Modifier.HYPOTHETICAL: "Hypothetical",
    Modifier.UNCERTAIN: "Uncertain",
}


class TermMention(NamedTuple):
    """An occurrence of `term` at `text[start:end]` of a note."""

    start: int
    end: int
    term: str
    modifiers: Modifier = Modifier(0)

    @property
    def is_negated(self) -> bool:
        return Modifier.NEGATED in self.modifiers

    @property
    def is_family(self) -> bool:
        return Modifier.FAMILY in self.modifiers

    @property
    def is_hypothetical(self) -> bool:
        return Modifier.HYPOTHETICAL in self.modifiers

    @property
    def is_uncertain(self) -> bool:
        return Modifier.UNCERTAIN in self.modifiers

    @property
    def is_affirmed(self) -> bool:
        return not self.modifiers & NOT_AFFIRMED

    @property
    def exclusion_reason(self) -> str:
        """Why the mention does not count towards a score, or "" if it does."""
        return next((reason for modifier, reason in EXCLUSION_REASONS.items() if modifier in self.modifiers), "")


def find_term_mentions(texts: Sequence[str], terms: Collection[str]) -> list[list[TermMention]]:
    """Return the mentions in each of `texts`, in text order. A batch takes little longer than a single text."""
    comparisons = {term: comparison for term in terms if (comparison := parse_measurement_comparison(term))}
    mentions_by_text = _find_word_mentions(texts, [term for term in terms if term not in comparisons])
    for term, comparison in comparisons.items():
        pairs_by_text = classify_measurements(texts, list(map(comparison.find_measurements, texts)))
        for mentions, pairs in zip(mentions_by_text, pairs_by_text, strict=True):
            mentions += [TermMention(measurement.start, measurement.end, term, flags) for measurement, flags in pairs]
    return [sorted(mentions) for mentions in mentions_by_text]


def _find_word_mentions(texts: Sequence[str], terms: Collection[str]) -> list[list[TermMention]]:
    spans_by_text = [_find_spans(text, terms) for text in texts]
    if not any(spans_by_text):
        return [[] for _ in texts]
    # Texts without a match are blanked, so that they are not tokenized.
    tokenized = TokenizedText([text if spans else "" for text, spans in zip(texts, spans_by_text, strict=True)])
    offsets = []
    for index, spans in enumerate(spans_by_text):
        offsets += [tokenized.note_offsets[index] + start for start, _, _ in spans]
    # Only a mention's first character is classified, so that "without" does not negate "migraine without aura".
    flags = ContextDetector(tokenized).classify_spans(offsets, np.add(offsets, 1), NOT_AFFIRMED)
    modifiers = map(Modifier, flags.tolist())
    return [[TermMention(*span, next(modifiers)) for span in spans] for spans in spans_by_text]


def _find_spans(text: str, terms: Collection[str]) -> list[tuple[int, int, str]]:
    """Return the start offset, the end offset and the term of each match in `text`."""
    folded_text = fold_text(text)
    folded_spans = sorted(
        (*match.span(), term) for term in terms for match in compile_term_pattern(term).finditer(folded_text)
    )
    if not folded_spans:
        return []
    offsets = map_folded_offsets(text)
    # A character can fold to several, and a match that ends among those must still include it.
    return [(offsets[start], max(offsets[end], offsets[end - 1] + 1), term) for start, end, term in folded_spans]
