"""Pairing of each value in a passage with its name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from phenotyping.engine.measurements.lexicon import Role, build_alternation, get_phrases, split_name
from phenotyping.engine.measurements.measurement import Measurement
from phenotyping.engine.measurements.names import (
    NamePhrase,
    Word,
    read_following_name,
    read_preceding_name,
)
from phenotyping.engine.measurements.quantities import DIASTOLIC_PRESSURE, QUANTITIES, SYSTOLIC_PRESSURE, Quantity
from phenotyping.engine.measurements.tables import TableIndex
from phenotyping.engine.measurements.units import NO_UNIT, Unit, round_significant
from phenotyping.engine.measurements.values import Value, scan_values

SCALE_MAXIMA = (4, 5, 6, 10, 15, 20, 21, 24, 27, 28, 30, 40, 42, 60, 63, 100)  # As in "pain 7/10"
YEARS = range(1900, 2100)
PANEL_DISTANCE = 30  # In characters
CONDITION_DISTANCE = 60

_CONDITION = re.compile(rf"(?i)\b(?:{build_alternation(get_phrases('conditions'))})\b[^.;\n]*\Z")
_SERIES_GAP = re.compile(r"[ *HL]*(?:[|\t]| {2}|-+>|=>|→)[ |\t]*")
_NAME_SUFFIX_GAP = re.compile(r"\)?(?: levels?| index| score)?(?: of| was| is| at| ?[:=])? ?")
# Two consecutive results of a laboratory panel, as opposed to the spinal levels "C4-5, C5-6"
_PANEL = re.compile(r"(?:\b(?![CTLS]\d)[^\W\d_]\w*+-\d[\d.]*+[*#%]*+,?(?:\s+|$)){2}")
_CONJUNCTION = re.compile(r" (?:and|&) \Z")
_FALSE_UNITS = ("L", "h", "s")  # After a laboratory value, "L" and "H" mean low and high, and "130s" is a plural.


class _Name(NamedTuple):
    text: str
    words: tuple[str, ...]
    span: tuple[int, int] | None  # None if the name is not next to the value
    quantity: Quantity | None = None


def read_passage(passage: str) -> list[Measurement]:
    values, masked_text = scan_values(passage)
    return _PassageReader(passage, masked_text).read_measurements(values) if values else []


class _PassageReader:
    def __init__(self, text: str, masked_text: str) -> None:
        self._text = text
        self._masked_text = masked_text
        self._tables = TableIndex(text)
        self._boundary = 0  # No name starts before this offset.
        self._deferred_phrase: NamePhrase | None = None  # The name of the next value
        self._previous: tuple[_Name, Value] | None = None

    def read_measurements(self, values: Sequence[Value]) -> list[Measurement]:
        measurements = []
        for value, next_value in zip(values, [*values[1:], None], strict=True):
            phrase = read_preceding_name(self._masked_text, self._boundary, value.start)
            if self._is_name_suffix(value, phrase, next_value):
                continue
            phrase = self._resolve_coordination(value, phrase, next_value)
            named_values = [] if self._is_instruction(value, phrase) else self._name_value(value, phrase, next_value)
            new_measurements = [_build_measurement(*named_value) for named_value in named_values]
            measurements += new_measurements
            self._previous = named_values[0] if named_values else None
            self._boundary = new_measurements[-1].end if new_measurements else value.end
        return measurements

    def _is_name_suffix(self, value: Value, phrase: NamePhrase, next_value: Value | None) -> bool:
        """Return whether `value` is the end of a name, as in "IL-6", "PHQ-9 of 12" and "CA 125 was 300"."""
        if (
            value.unit is not NO_UNIT
            or not phrase.words
            or self._text[phrase.words[-1].end : value.start] not in (" ", "-")
        ):
            return False
        if not self._text[value.start : value.end].isdigit() or _match_quantity(phrase, value):
            return False
        last_word = phrase.words[-1]
        is_hyphenated = self._text[last_word.end] == "-"
        gap = self._text[value.end : next_value.start] if next_value else "."
        if gap == "-" or _NAME_SUFFIX_GAP.fullmatch(gap):
            return is_hyphenated or self._text[last_word.start : last_word.end].isupper()
        window = (max(value.start - PANEL_DISTANCE, 0), value.end + PANEL_DISTANCE)
        return is_hyphenated and not _PANEL.search(self._text, *window)

    def _resolve_coordination(self, value: Value, phrase: NamePhrase, next_value: Value | None) -> NamePhrase:
        """Return the phrase that names `value`. In "BUN and creatinine of 25 and 1.2", it is not the nearest."""
        if self._deferred_phrase:
            phrase = self._deferred_phrase
            self._deferred_phrase = None
        elif phrase.words and next_value and self._text[value.end : next_value.start] == " and ":
            conjunction = _CONJUNCTION.search(self._text, self._boundary, phrase.words[0].start)
            first = read_preceding_name(self._masked_text, self._boundary, conjunction.start()) if conjunction else None
            if first and _match_quantity(first, value):
                self._deferred_phrase = phrase
                return first
        return phrase

    def _is_instruction(self, value: Value, phrase: NamePhrase) -> bool:
        """Return whether `value` is a goal or a condition, and so was not measured."""
        if not value.is_exact:
            return bool(_CONDITION.search(self._text, max(value.start - CONDITION_DISTANCE, 0), value.start))
        if not phrase.has_goal or Role.LINKING_PREPOSITION in phrase.link_roles:  # "A1c is above goal at 9.1"
            return False
        return Role.GOAL in phrase.link_roles or _match_quantity(phrase, value) is not None  # Not "target lesion"

    def _name_value(self, value: Value, phrase: NamePhrase, next_value: Value | None) -> list[tuple[_Name, Value]]:
        if value.unit is NO_UNIT and phrase.unit is not NO_UNIT:
            value = replace(value, unit=phrase.unit)
        header_span = self._tables.find_header(value.start)
        header = read_preceding_name(self._masked_text, *header_span) if header_span else None
        if header and Role.REFERENCE in header.link_roles:
            return []
        if header and header.words and (not phrase.words or _match_quantity(header, value)):
            value = replace(value, unit=header.unit) if value.unit is NO_UNIT else value
            return [(name._replace(span=None), part) for name, part in self._apply_phrase(header, value)]
        if value.denominator:
            return self._apply_phrase(phrase, value)
        if value.is_spelled and value.unit is NO_UNIT and not phrase.is_linked:  # "Vomited two times"
            phrase = phrase if _match_quantity(phrase, value) else NamePhrase()
        named_value = self._name_single_value(value, phrase, next_value)
        return [named_value] if named_value and _is_credible(*named_value, phrase) else []

    def _apply_phrase(self, phrase: NamePhrase, value: Value) -> list[tuple[_Name, Value]]:
        if value.denominator:
            return list(self._split_pair(phrase, value, value.denominator))
        return [self._name_by_quantity(phrase, value) or (self._build_name(phrase.words, phrase), value)]

    def _name_single_value(
        self, value: Value, phrase: NamePhrase, next_value: Value | None
    ) -> tuple[_Name, Value] | None:
        if known := self._name_by_quantity(phrase, value):
            return known
        if value.unit.quantity:
            return _Name(value.unit.quantity, (), None, QUANTITIES[value.unit.quantity]), value
        if not phrase.words and (inherited := self._inherit_name(value, phrase)):
            return inherited, value
        following = self._read_following_name(value, next_value)
        if phrase.words and phrase.is_linked:
            return self._build_name(phrase.words, phrase), value
        if known := self._name_by_quantity(following, value):
            return known
        if phrase.words and Role.BREAK not in phrase.link_roles and Role.ARTICLE not in phrase.link_roles:
            name = self._build_name(phrase.words, phrase)
            return name._replace(words=name.words + tuple(word.folded for word in following.words)), value
        if following.words:
            return self._build_name(following.words, following), value
        is_rate = value.unit.dimension.startswith(("drinks", "cigarettes", "packs"))
        return (_Name(value.unit.symbol, split_name(value.unit.symbol), None), value) if is_rate else None

    def _read_following_name(self, value: Value, next_value: Value | None) -> NamePhrase:
        """Return the words after `value`, unless they are the name of `next_value`."""
        phrase = read_following_name(self._masked_text, value.end, next_value.start if next_value else len(self._text))
        if phrase.words and next_value:
            gap = self._text[phrase.words[-1].end : next_value.start]
            if gap == "-" or _NAME_SUFFIX_GAP.fullmatch(gap):
                return NamePhrase()
        return phrase

    def _inherit_name(self, value: Value, phrase: NamePhrase) -> _Name | None:
        """Return the previous value's name if `value` continues it, as in "1.2 -> 2.3" and "1.2 L (45%)"."""
        if self._previous is None or Role.STOP in phrase.link_roles or not value.is_exact:
            return None
        name, previous = self._previous
        if NO_UNIT in (previous.unit, value.unit) or previous.unit == value.unit:
            is_series = _SERIES_GAP.fullmatch(self._text, previous.end, value.start)
            if not is_series and Role.LINKING_PREPOSITION not in phrase.link_roles:
                return None
            if name.quantity is None:
                return name._replace(span=None) if value.unit in (NO_UNIT, previous.unit) else None
        words = [Word(word, 0, 0, is_head=index == len(name.words)) for index, word in enumerate(name.words, 1)]
        match = _match_quantity(NamePhrase(words), value)
        return name._replace(span=None, quantity=match[0]) if match else None

    def _split_pair(self, phrase: NamePhrase, value: Value, second: Value) -> Iterator[tuple[_Name, Value]]:
        """Yield the measurements in "BP 120/80", "AST/ALT 45/60" or "pain 7/10". Any other pair may be a date."""
        first = replace(value, denominator=None)
        words = phrase.words
        known = self._name_by_quantity(phrase, first)
        if _is_blood_pressure(first, second, known[0].quantity if known else None):
            name = known[0] if known else _Name("blood pressure", (), None)
            yield name._replace(quantity=QUANTITIES[SYSTOLIC_PRESSURE]), first
            yield name._replace(words=(), quantity=QUANTITIES[DIASTOLIC_PRESSURE]), second
        elif len(words) > 1 and self._text[words[-2].end : words[-1].start] in ("/", " / "):
            for word, part in zip(words[-2:], (first, second), strict=True):
                yield from self._apply_phrase(NamePhrase([word._replace(is_head=True)]), part)
        elif words and first.readings[0][1] <= second.readings[0][0] and second.readings[0][0] in SCALE_MAXIMA:
            is_score = known is None or (known[0].quantity and known[0].quantity.standard_unit.symbol == "points")
            if is_score and Role.BREAK not in phrase.link_roles:
                yield from self._apply_phrase(phrase, first)

    def _name_by_quantity(self, phrase: NamePhrase, value: Value) -> tuple[_Name, Value] | None:
        match = _match_quantity(phrase, value)
        if match is None:
            return None
        quantity, words, value = match
        return self._build_name(words, phrase, quantity), value

    def _build_name(self, words: Sequence[Word], phrase: NamePhrase, quantity: Quantity | None = None) -> _Name:
        start = words[0].start
        end = words[-1].end
        if self._text[words[-1].start - 1] + self._text[end : end + 1] == "()":  # "Body mass index (BMI)"
            start = phrase.words[0].start - (len(phrase.words) == 1)
            end += 1
        folded = tuple([word.folded for word in phrase.words])
        return _Name(" ".join(self._text[start:end].split()), folded, (start, end), quantity)


def _match_quantity(phrase: NamePhrase, value: Value) -> tuple[Quantity, Sequence[Word], Value] | None:
    """Return the known quantity that `phrase` names, the words that do so, and `value` as that quantity reads it."""
    for quantity, words in phrase.iterate_quantities():
        units: list[Unit] = [value.unit, NO_UNIT] if value.unit.symbol in _FALSE_UNITS else [value.unit]
        for unit in units:
            readings = [ends for ends in value.readings if quantity.is_plausible(sum(ends) / 2, unit)]
            if readings and unit is value.unit and readings[0] is value.readings[0]:
                return quantity, words, value
            if readings:
                return quantity, words, replace(value, readings=tuple(readings), unit=unit)
        if value.unit is not NO_UNIT and quantity.resolve_unit(value.readings[0][0], value.unit):
            return quantity, words, value
    return None


def _is_blood_pressure(first: Value, second: Value, quantity: Quantity | None) -> bool:
    systolic = first.readings[0][0]
    diastolic = second.readings[0][0]
    is_named = quantity is QUANTITIES[SYSTOLIC_PRESSURE]
    has_unit = (
        second.unit.symbol == "mmHg" and systolic >= QUANTITIES[SYSTOLIC_PRESSURE].unit_ranges[second.unit][0] * 2
    )
    return (
        (is_named or has_unit)
        and systolic > diastolic
        and QUANTITIES[DIASTOLIC_PRESSURE].is_plausible(diastolic, NO_UNIT)
    )


def _is_credible(name: _Name, value: Value, phrase: NamePhrase) -> bool:
    """Reject a number with neither a unit nor a known name if it is probably a year or the pronoun "one"."""
    if value.unit is not NO_UNIT:
        return True
    number = value.readings[0][0]
    if value.is_spelled and number <= 1:
        return name.quantity is not None and phrase.is_linked
    return (
        name.quantity is not None
        or Role.LINK in phrase.link_roles
        or not (number.is_integer() and int(number) in YEARS)
    )


def _build_measurement(name: _Name, value: Value) -> Measurement:
    low, high = value.readings[0]
    name_start, name_end = name.span or (value.start, value.end)
    return Measurement(
        start=min(name_start, value.start),
        end=max(name_end, value.end),
        value_start=value.start,
        value_end=value.end,
        name=name.text,
        quantity=name.quantity.name if name.quantity else "",
        value=low if low == high else round_significant((low + high) / 2),
        low=low,
        high=high,
        comparator=value.comparator,
        unit=value.unit.symbol,
        words=name.words,
    )
