"""Finding the measurements of one name without reading whole notes, and deciding whether they are the patient's."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import inf

import numpy as np

from phenotyping.engine.measurements.comparisons import Bound, Comparison
from phenotyping.engine.measurements.extractor import extract_from_passage, find_passage_bounds
from phenotyping.engine.measurements.lexicon import split_name
from phenotyping.engine.measurements.measurement import Measurement
from phenotyping.engine.measurements.quantities import (
    DIASTOLIC_PRESSURE,
    QUANTITIES,
    SYSTOLIC_PRESSURE,
    find_quantities,
)
from phenotyping.engine.preprocessing.context.detector import ContextDetector
from phenotyping.engine.preprocessing.context.modifiers import NOT_AFFIRMED, Modifier
from phenotyping.engine.preprocessing.normalization import fold_word
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

_FINDING_FLAGS = (Modifier.NEGATED | Modifier.UNCERTAIN).value
_WORD_AND_SPACE = re.compile(r"\w\s")
_LETTERS = re.compile(r"[^\W\d_]+")


def remove_bounds(comparison: Comparison) -> Comparison:
    """Return the comparison that matches every value of the name of `comparison` that converts to its unit."""
    return replace(comparison, bounds=(Bound(">=", -inf),))


def has_known_name(comparison: Comparison) -> bool:
    """Return whether the name is a common quantity's, or adds a word that makes it another, as in "urine sodium"."""
    if comparison.quantity:
        return True
    first_word, *other_words = comparison.words
    return any(first_word in quantity.excluded_words for quantity in find_quantities(tuple(other_words)))


def list_name_words(comparison: Comparison) -> set[str]:
    """Return words of which every passage with a match has one, or an empty set if a passage needs no word."""
    if not comparison.quantity:
        return _list_spellings(max(comparison.words, key=len)) if comparison.names else set()
    spellings = list(QUANTITIES[comparison.quantity].spellings)
    if comparison.quantity == DIASTOLIC_PRESSURE:  # The second number of "BP 120/80"
        spellings += QUANTITIES[SYSTOLIC_PRESSURE].spellings
    name_words = [max(words, key=len) for words in map(split_name, spellings) if words]
    unit_words = [max(_LETTERS.findall(unit), key=len) for unit in QUANTITIES[comparison.quantity].implying_units]
    return {spelling for word in name_words for spelling in _list_spellings(word)}.union(unit_words)


def extract_measurements_near(text: str, offsets: Iterable[int]) -> list[Measurement]:
    """Return those of `extract_measurements(text)` that are in the same passage as any of `offsets`."""
    bounds = find_passage_bounds(text)
    end_indices = sorted({bisect_right(bounds, offset) for offset in offsets})
    return [
        measurement
        for index in end_indices
        for measurement in extract_from_passage(text, bounds[index - 1], bounds[index])
    ]


def classify_measurements(
    texts: Sequence[str], measurements_by_text: Sequence[Sequence[Measurement]]
) -> list[list[tuple[Measurement, Modifier]]]:
    """Pair the measurements of each of `texts` with their `NOT_AFFIRMED` modifiers.

    A negation or a doubt usually concerns a finding, and not a value that follows it: "no distress, BMI 45". It applies
    only to a value with a comparator ("denies chills or fever > 101") and to a name that directly follows its trigger.
    """
    pairs_by_text: list[list[tuple[Measurement, Modifier]]] = [[] for _ in texts]
    entries = [(index, measurement) for index, found in enumerate(measurements_by_text) for measurement in found]
    if not entries:
        return pairs_by_text
    # Texts without a measurement are blanked, so that they are not tokenized.
    tokenized = TokenizedText([text if found else "" for text, found in zip(texts, measurements_by_text, strict=True)])
    text_offsets = tokenized.note_offsets[[index for index, _ in entries]]
    value_offsets = [measurement.value_start for _, measurement in entries]
    previous_word_offsets = [max(measurement.start - 2, 0) for _, measurement in entries]
    offsets = (text_offsets + np.array([value_offsets, previous_word_offsets])).ravel()
    flags = ContextDetector(tokenized).classify_spans(offsets, offsets + 1, NOT_AFFIRMED).reshape(2, -1)

    for (index, measurement), (value_flags, previous_word_flags) in zip(entries, flags.T.tolist(), strict=True):
        if measurement.comparator:
            ignored_flags = 0
        elif _WORD_AND_SPACE.match(texts[index], max(measurement.start - 2, 0), measurement.start):
            ignored_flags = _FINDING_FLAGS & previous_word_flags  # A trigger is outside its own scope.
        else:
            ignored_flags = _FINDING_FLAGS
        pairs_by_text[index].append((measurement, Modifier(value_flags & ~ignored_flags)))
    return pairs_by_text


def _list_spellings(word: str) -> set[str]:
    """Return `word`, which is a result of `fold_word`, and its spellings with one or two British vowels."""
    spellings = {word}
    for _ in range(2):
        candidates = {
            spelling[:index] + vowel + spelling[index:]
            for spelling in spellings
            for index in range(len(spelling))
            for vowel in "aou"
        }
        spellings |= {candidate for candidate in candidates if fold_word(candidate) == word}
    return spellings
