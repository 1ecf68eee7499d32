"""Numbers as they are written: with either decimal separator, with grouped thousands, as fractions or as words."""

import re
import unicodedata
from functools import lru_cache

from phenotyping.engine.measurements.lexicon import WORD_LISTS, build_alternation

MAX_DIGITS = 12
_NUMBER_WORDS: dict[str, float] = WORD_LISTS["numbers"]
_ROMAN_NUMERALS = {"I": 1.0, "II": 2.0, "III": 3.0, "IV": 4.0, "V": 5.0}
_DIGIT_WORDS = build_alternation(word for word, number in _NUMBER_WORDS.items() if number in range(1, 10))

DIGITS_PATTERN = r"(?:\d{1,3}(?:[\u00a0\u202f\u2009]\d{3}| 000)+(?!\d)|\d+(?:[.,]\d+)*+|\.\d++)"
FRACTION_PATTERN = r"(?:(?:\d{1,3}[ -])?[13]/[24](?![\d/])|\d{0,3} ?[¼½¾])"
WORDS_PATTERN = rf"(?i:(?:{build_alternation(_NUMBER_WORDS)})(?:(?<=ty)[ -](?:{_DIGIT_WORDS}))?(?: and a half)?)\b"
ROMAN_PATTERN = r"(?:IV|V|I{1,3})(?=[A-Ca-c]?\b)"

_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,](\d+))?")
_DECIMAL = re.compile(r"\d*[.,]?\d+")
_FRACTION = re.compile(r"(\d*?)[ -]?(?:(\d)/(\d)|([¼½¾]))")


@lru_cache(maxsize=16384)
def parse_numeral(numeral: str) -> tuple[float, ...]:
    """Return the possible values of `numeral`, the most usual first, or () if it is no number.

    "1,250" is 1250 or else 1.25, and "1.250" is 1.25 or else 1250.
    """
    if numeral in _ROMAN_NUMERALS:
        return (_ROMAN_NUMERALS[numeral],)
    if numeral[0].isalpha():
        return (float(sum(_NUMBER_WORDS.get(word, 0) for word in re.split(r"\W+", numeral.lower()))),)
    if fraction := _FRACTION.fullmatch(numeral):
        whole, numerator, denominator, symbol = fraction.groups()
        return (int(whole or 0) + (unicodedata.numeric(symbol) if symbol else int(numerator) / int(denominator)),)
    numeral = "".join(numeral.split())
    if len(numeral) > MAX_DIGITS:
        return ()
    values = [float(numeral.replace(",", "."))] if _DECIMAL.fullmatch(numeral) else []
    if grouped := _GROUPED.fullmatch(numeral):
        values.insert(0 if grouped[1] == "," else 1, float(numeral.replace(grouped[1], "").replace(",", ".")))
    return tuple(values)


def format_number(value: float) -> str:
    """Return `value` in positional notation, without trailing zeros."""
    return f"{value:.9f}".rstrip("0").removesuffix(".")
