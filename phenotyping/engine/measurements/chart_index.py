"""The measurements of several charts, looked up by term."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.arrays import Float32Array, FloatArray, IndexArray
from phenotyping.engine.measurements.lexicon import CLASSIFIED_TOKENS, Role, split_name
from phenotyping.engine.measurements.measurement import Measurement
from phenotyping.engine.measurements.number_index import NO_WORD_ID, ROW_DTYPE, IndexedNote, get_word_id
from phenotyping.engine.measurements.quantities import DIASTOLIC_PRESSURE, QUANTITIES, SYSTOLIC_PRESSURE
from phenotyping.engine.preprocessing.assertion import AssertionStatus

# A trigger's scope often runs on over a value, as in "no edema, BMI 45", but rarely denies or doubts the value itself.
_VALUE_NEUTRAL_STATUSES = (AssertionStatus.NEGATED, AssertionStatus.UNCERTAIN)


class Term(NamedTuple):
    """A known quantity, or else consecutive folded words of a measurement's name."""

    quantity: str = ""
    words: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.quantity or " ".join(self.words)

    def matches(self, measurement: Measurement) -> bool:
        return measurement.quantity == self.quantity if self.quantity else measurement.has_words(self.words)

    def list_index_phrases(self) -> list[tuple[str, ...]]:
        """Return phrases such that the index lists each number of this term under all the words of one of them."""
        if not self.quantity:
            return [_select_index_words(self.words)]
        quantity = QUANTITIES[self.quantity]
        spellings = quantity.spellings
        if self.quantity == DIASTOLIC_PRESSURE:
            spellings += QUANTITIES[SYSTOLIC_PRESSURE].spellings
        unit_phrases = [split_name(spelling)[:1] for spelling in quantity.implying_units]
        return list(dict.fromkeys([*unit_phrases, *(_select_index_words(split_name(name)) for name in spellings)]))


class Occurrence(NamedTuple):
    chart_index: int
    note_index: int  # Within the chart
    measurement: Measurement
    note: IndexedNote

    def get_status(self) -> int:
        status = self.note.get_status(self.measurement)
        if status not in _VALUE_NEUTRAL_STATUSES:
            return status
        start = self.measurement.start
        follows_comma = self.note.text[max(start - 2, 0) : start] == ", "
        is_denied = self.measurement.comparator and not follows_comma  # "No fever above 101"
        return status if is_denied else AssertionStatus.AFFIRMED

    def compute_digest(self) -> int:
        return compute_digest(self.note.get_passage(self.measurement.value_start), self.measurement)


class TermValues(NamedTuple):
    """The occurrences of a term whose values can be given in one unit, as parallel sequences."""

    occurrences: list[Occurrence]
    chart_indices: IndexArray
    lows: FloatArray
    highs: FloatArray
    statuses: IndexArray


class WordExtremes(NamedTuple):
    """The most extreme number near each word in each chart, ordered by word and then from the most extreme."""

    word_ids: NDArray[np.uint32]
    chart_indices: IndexArray
    values: Float32Array  # Multiplied by the direction, so they descend
    word_starts: IndexArray  # For each row, the first row of its word
    word_ends: IndexArray


class ChartIndex:
    def __init__(self, charts: Sequence[Sequence[IndexedNote]]) -> None:
        self.chart_count = len(charts)
        self._notes = [
            (chart_index, note_index, note)
            for chart_index, chart in enumerate(charts)
            for note_index, note in enumerate(chart)
        ]
        note_rows = [note.rows for _, _, note in self._notes]
        rows = np.frombuffer(b"".join(map(np.ndarray.tobytes, note_rows)), ROW_DTYPE)  # Faster than concatenating
        self._word_ids = rows["word_id"].copy()
        self._rows = rows
        self._row_notes = np.repeat(np.arange(len(note_rows)), [len(part) for part in note_rows])
        self.find_term = cache(self._find_term)
        self.get_values = cache(self._build_values)
        self.get_extremes = cache(self._build_extremes)

    def find_near_words(self, phrases: Iterable[Iterable[int]]) -> list[Occurrence]:
        """Return the measurements of every passage with a number near all the word ids of one of `phrases`."""
        numbers: set[tuple[int, int]] = set()
        for word_ids in phrases:
            numbers |= set.intersection(*map(self._find_numbers, word_ids))
        occurrences = []
        for note_number, note_pairs in groupby(sorted(numbers), key=lambda pair: pair[0]):
            chart_index, note_index, note = self._notes[note_number]
            measurements = note.iterate_measurements(offset for _, offset in note_pairs)
            occurrences += [Occurrence(chart_index, note_index, measurement, note) for measurement in measurements]
        return occurrences

    def _find_numbers(self, word_id: int) -> set[tuple[int, int]]:
        """Return the position in `_notes` and the offset of each number near the word."""
        rows = np.flatnonzero(self._word_ids == word_id)
        return set(zip(self._row_notes[rows].tolist(), self._rows["offset"][rows].tolist(), strict=True))

    def _find_term(self, term: Term) -> list[Occurrence]:
        occurrences = self.find_near_words(map(get_word_id, phrase) for phrase in term.list_index_phrases())
        return [occurrence for occurrence in occurrences if term.matches(occurrence.measurement)]

    def _build_values(self, term: Term, unit: str) -> TermValues:
        intervals = [(occurrence, occurrence.measurement.get_interval(unit)) for occurrence in self.find_term(term)]
        occurrences = [occurrence for occurrence, interval in intervals if interval]
        lows, highs = np.array([interval for _, interval in intervals if interval], float).reshape(-1, 2).T
        chart_indices = np.array([occurrence.chart_index for occurrence in occurrences], np.intp)
        statuses = np.array([occurrence.get_status() for occurrence in occurrences], np.intp)
        return TermValues(occurrences, chart_indices, lows, highs, statuses)

    @cached_property
    def _word_chart_groups(self) -> tuple[NDArray[np.uint32], IndexArray, Float32Array, IndexArray]:
        """The word and chart of each group of rows that share both, the rows' values, and each group's first row."""
        note_charts = np.array([chart_index for chart_index, _, _ in self._notes], np.intp)
        keys = self._word_ids.astype(np.int64) * self.chart_count + note_charts[self._row_notes]
        order = np.flatnonzero(self._word_ids != NO_WORD_ID)
        order = order[keys[order].argsort()]
        group_starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        word_ids, chart_indices = np.divmod(keys[order][group_starts], self.chart_count)
        return word_ids.astype(np.uint32), chart_indices, self._rows["value"][order], group_starts

    def _build_extremes(self, direction: int) -> WordExtremes:
        """Return the greatest numbers if `direction` is 1, and the least if it is -1."""
        word_ids, chart_indices, values, group_starts = self._word_chart_groups
        extremes = np.maximum.reduceat(direction * values, group_starts)
        order = np.lexsort((-extremes, word_ids))
        _, first_rows, chart_counts = np.unique(word_ids, return_index=True, return_counts=True)
        word_starts = np.repeat(first_rows, chart_counts)
        word_ends = word_starts + np.repeat(chart_counts, chart_counts)
        return WordExtremes(word_ids[order], chart_indices[order], extremes[order], word_starts, word_ends)


def compute_digest(passage: str, measurement: Measurement) -> int:
    """Return a 63-bit hash that identifies `measurement` in any copy of its `passage`, without storing either."""
    key = f"{measurement.name}\n{measurement.value}\n{passage.strip()}"
    return int.from_bytes(hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=8).digest()) >> 1


def _select_index_words(words: tuple[str, ...]) -> tuple[str, ...]:
    """Return the last two content words, which are the nearest to the value."""
    content_words = [word for word in words if word[0].isalpha() and CLASSIFIED_TOKENS[word][1] is Role.CONTENT]
    return tuple(content_words[-2:]) or words[:1]
