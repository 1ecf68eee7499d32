"""An index from words to the numbers near them, which limits extraction to the passages that a model needs.

Extraction takes about 100 µs a number. The index is built from tokens with array operations, at a few percent of that.
"""

import re
import struct
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from math import nan

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.measurements.extractor import extract_from_passage, find_passage_bounds
from phenotyping.engine.measurements.lexicon import WORD_LISTS, Role, classify_token
from phenotyping.engine.measurements.measurement import Measurement
from phenotyping.engine.measurements.quantities import split_glued_value
from phenotyping.engine.preprocessing.assertion import AssertionStatus, AssertionStatuses
from phenotyping.engine.preprocessing.memoization import MemoizedFunction
from phenotyping.engine.preprocessing.tokenized_text import TokenizedText

PRECEDING_TOKEN_COUNT = 10
PRECEDING_WORD_COUNT = 5
FOLLOWING_TOKEN_COUNT = 3
NO_WORD_ID = 0

# One row for each word near each number, ordered by the number's offset. The value ignores units and comparators.
ROW_DTYPE = np.dtype([("offset", np.int32), ("word_id", np.uint32), ("value", np.float32), ("status", np.uint8)])
NumberRows = NDArray[np.void]

_FORM_DTYPE = np.dtype([("value", "f8"), ("word_id", "u4"), ("is_content", "?"), ("is_full_stop", "?")], align=True)
_FORM_STRUCT = struct.Struct("dI??2x")
_NUMBER_WORDS: dict[str, float] = WORD_LISTS["numbers"]
_ROMAN_NUMERALS = {"II": 2, "III": 3, "IV": 4}  # "I" is mostly the pronoun.
_LEADING_DIGITS = re.compile(r"(\d{1,9})\d*(.*)")


def get_word_id(folded_word: str) -> int:
    """Return a hash. A collision only causes needless extraction."""
    return zlib.crc32(folded_word.encode(errors="surrogatepass"))


class IndexedNote:
    """A note with its rows of the index. Each passage is extracted on first use."""

    def __init__(self, text: str, rows: NumberRows) -> None:
        self.text = text
        self.rows = rows
        self._measurements: dict[int, list[Measurement]] = {}

    @cached_property
    def _passage_bounds(self) -> list[int]:
        return find_passage_bounds(self.text)

    def iterate_measurements(self, offsets: Iterable[int]) -> Iterator[Measurement]:
        """Yield the measurements of the passages that contain `offsets`."""
        for passage in sorted({bisect_right(self._passage_bounds, offset) for offset in offsets}):
            if passage not in self._measurements:
                start, end = self._passage_bounds[passage - 1 : passage + 1]
                self._measurements[passage] = extract_from_passage(self.text, start, end)
            yield from self._measurements[passage]

    def get_passage(self, offset: int) -> str:
        passage = bisect_right(self._passage_bounds, offset)
        return self.text[self._passage_bounds[passage - 1] : self._passage_bounds[passage]]

    def get_status(self, measurement: Measurement) -> int:
        """Return the assertion status of the first number of `measurement`."""
        row = self.rows["offset"].searchsorted(measurement.value_start)
        is_indexed = row < len(self.rows) and self.rows["offset"][row] < measurement.value_end
        return int(self.rows["status"][row]) if is_indexed else AssertionStatus.AFFIRMED

    def index_table_cells(self, offsets: Iterable[int]) -> None:
        """Replace the rows of the cells at `offsets`, which may be far from the headers that name them."""
        new_rows = [
            (measurement.value_start, get_word_id(word), measurement.value, self.get_status(measurement))
            for measurement in self.iterate_measurements(offsets)
            if measurement.start == measurement.value_start
            for word in measurement.words
        ]
        cell_rows = np.array(new_rows, ROW_DTYPE)
        rows = np.concatenate([self.rows[~np.isin(self.rows["offset"], cell_rows["offset"])], cell_rows])
        self.rows = rows[rows["offset"].argsort(kind="stable")]


def index_notes(notes: list[str], text: TokenizedText, statuses: AssertionStatuses) -> list[IndexedNote]:
    """Index `notes`, given their tokens and the tokens' assertion statuses."""
    numbers = _NumberTokens(text)
    note_indices = text.note_token_bounds.searchsorted(numbers.firsts, "right") - 1
    offsets = text.starts[numbers.firsts] - text.note_offsets[note_indices]
    word_ids = numbers.find_word_ids(text.note_token_bounds[note_indices], text.note_token_bounds[note_indices + 1])
    has_row = word_ids != NO_WORD_ID
    has_row[:, 0] = True  # So that every number has a status
    number_indices, _ = has_row.nonzero()

    rows = np.empty(len(number_indices), ROW_DTYPE)
    rows["offset"] = offsets[number_indices]
    rows["word_id"] = word_ids[has_row]
    rows["value"] = numbers.values[number_indices]
    rows["status"] = statuses[numbers.firsts[number_indices]]
    row_bounds = note_indices[number_indices].searchsorted(np.arange(len(notes) + 1)).tolist()
    indexed = [
        IndexedNote(note, rows[start:end]) for note, (start, end) in zip(notes, pairwise(row_bounds), strict=True)
    ]

    is_cell = numbers.find_table_cells()
    for note_index in np.unique(note_indices[is_cell]).tolist():
        start, end = note_indices.searchsorted([note_index, note_index + 1])
        indexed[note_index].index_table_cells(offsets[start:end][is_cell[start:end]].tolist())
    return indexed


class _NumberTokens:
    """The numbers of `text`, each from the token in `firsts` to the one in `lasts`. "1.5" is three tokens."""

    def __init__(self, text: TokenizedText) -> None:
        self._text = text
        self._forms = np.frombuffer(b"".join(_PACKED_FORMS.get_many(text.surface_forms)), _FORM_DTYPE)
        form_values = self._forms["value"]
        self._is_number: BoolArray = (~np.isnan(form_values)).take(text.form_indices)
        tokens = np.flatnonzero(self._is_number)
        values = form_values[text.form_indices[tokens]]
        starts = text.starts[tokens]
        ends = text.ends[tokens]
        separators = text.code_points[starts - 1]
        is_fraction = (starts - 1 == np.roll(ends, 1)) & np.isin(separators, [ord("."), ord(",")])
        first_rows = np.flatnonzero(~is_fraction)
        last_rows = np.append(first_rows[1:], len(tokens))[: len(first_rows)] - 1

        self.firsts: IndexArray = tokens[first_rows]
        self.lasts: IndexArray = tokens[last_rows]
        digit_counts = (ends - starts)[last_rows].clip(max=9)
        is_grouped = (digit_counts == 3) & (separators[last_rows] == ord(",")) & (last_rows > first_rows)
        decimals = np.where(last_rows > first_rows, values[last_rows] / 10.0**digit_counts, 0)
        first_starts = starts[first_rows]
        is_negative = np.isin(separators[first_rows], [ord("-"), ord("−")])
        is_negative &= text.code_points.take(first_starts - 2, mode="wrap") == ord(" ")
        scales = np.where(is_grouped, 1000, 1) * np.where(is_negative, -1, 1)
        self.values: FloatArray = (values[first_rows] + decimals) * scales
        self._is_date = self._find_dates()
        self._is_number[self.firsts[self._is_date]] = False  # In "EF on 3/4/19 was 25%", "EF" is near 25.

    def find_word_ids(self, note_starts: IndexArray, note_ends: IndexArray) -> NDArray[np.uint32]:
        """Return each number's own word, as in "72yo", and the words before and after it: [numbers, window]."""
        text = self._text
        own_ids, _, _ = self._describe_tokens(self.firsts)
        columns = [own_ids]

        is_open = ~self._is_date
        word_counts = np.zeros(len(self.firsts), np.uint8)
        for distance in range(1, PRECEDING_TOKEN_COUNT + 1):
            tokens = self.firsts - distance
            word_ids, is_content, is_full_stop = self._describe_tokens(tokens)
            is_open &= (tokens >= note_starts) & ~self._is_number.take(tokens, mode="clip")
            is_open &= (word_counts < PRECEDING_WORD_COUNT) & ~(is_full_stop & (distance > 1))  # "Temp. 101"
            word_counts += is_content
            columns.append(word_ids * (is_open & is_content))

        is_open = ~self._is_date
        for distance in range(1, FOLLOWING_TOKEN_COUNT + 1):
            tokens = self.lasts + distance
            word_ids, is_content, _ = self._describe_tokens(tokens)
            is_open &= (tokens < note_ends) & ~self._is_number.take(tokens, mode="clip")
            is_open &= ~text.is_punctuation.take(tokens, mode="clip")
            is_open &= ~(self._is_number.take(tokens + 1, mode="clip") & (tokens + 1 < note_ends))  # It names that one.
            columns.append(word_ids * (is_open & (is_content | (distance == 1))))  # A unit may be any word: "72 y/o".
        return np.stack(columns, axis=1)

    def _describe_tokens(self, tokens: IndexArray) -> tuple[NDArray[np.uint32], BoolArray, BoolArray]:
        forms = self._forms.take(self._text.form_indices.take(tokens, mode="clip"))
        return forms["word_id"], forms["is_content"], forms["is_full_stop"]

    def _find_dates(self) -> BoolArray:
        """Return whether each number is one of three that are joined by "/" or by "-"."""
        text = self._text
        gap_starts = text.ends[self.lasts]
        is_adjacent = gap_starts + 1 == np.roll(text.starts[self.firsts], -1)
        joints = np.where(is_adjacent, text.code_points[gap_starts], 0)
        is_first = np.isin(joints, [ord("/"), ord("-")]) & (joints == np.roll(joints, -1))
        return np.asarray(is_first | np.roll(is_first, 1) | np.roll(is_first, 2))

    def find_table_cells(self) -> BoolArray:
        """Return whether each number follows the previous one after "|", a wide gap, or a space at a line's end."""
        text = self._text
        previous_lasts = np.roll(self.lasts, 1)
        has_bar = (self.firsts - previous_lasts == 2) & (text.code_points[text.starts[self.firsts - 1]] == ord("|"))
        is_adjacent = self.firsts - previous_lasts == 1
        separators = text.code_points[text.ends[previous_lasts]]
        is_wide = text.starts[self.firsts] - text.ends[previous_lasts] > 1
        is_wide &= np.isin(text.code_points[text.starts[self.firsts] - 1], [ord(" "), ord("\t")])
        ends_line = np.isin(text.code_points[text.ends[self.lasts]], [ord("\n"), ord("\r")])
        ends_line |= self.lasts == text.token_count - 1
        is_spaced = (separators == ord("\t")) | ((separators == ord(" ")) & (is_wide | ends_line))
        return np.asarray(has_bar | (is_adjacent & is_spaced))


def _parse_form(form: str) -> tuple[float, str]:
    """Return the number in a token, or NaN, and the token's letters."""
    if form[0].isdigit() and (match := _LEADING_DIGITS.fullmatch(form)):
        return float(match[1]), match[2]
    if form[-1].isdigit() and (glued := split_glued_value(form)):
        return glued[1], glued[0]
    number = _NUMBER_WORDS.get(form.lower(), _ROMAN_NUMERALS.get(form.rstrip("ABCabc")))
    return (nan, form) if number is None else (number, "")


def _pack_form(form: str) -> bytes:
    """Return the record of `_FORM_DTYPE` for a token."""
    number, letters = _parse_form(form)
    if not letters[:1].isalpha():
        return _FORM_STRUCT.pack(number, NO_WORD_ID, False, form == ".")
    word, role = classify_token(letters)
    return _FORM_STRUCT.pack(number, get_word_id(word), role is Role.CONTENT, False)


_PACKED_FORMS = MemoizedFunction(_pack_form)
