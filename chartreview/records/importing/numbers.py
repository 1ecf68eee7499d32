"""Parsing numbers with either decimal separator and with any common digit grouping."""

import re
from collections.abc import Iterable
from math import isfinite

# Translates the minus sign, full-width punctuation and non-breaking or thin spaces.
ASCII_PUNCTUATION = str.maketrans("\u2212\uff0d\uff0e\uff0c\u00a0\u2009\u202f", "--.,   ")
AMBIGUOUS_NUMBER_PATTERN = re.compile(r"[-+]?[1-9]\d{0,2}(?P<separator>[.,])\d{3}")
GROUPED_NUMBER_PATTERN = re.compile(
    r"""
    [-+]? [1-9]\d{0,2}
    (?P<grouping>[., '’]) \d{3} (?: (?P=grouping) \d{3} )*
    (?: (?!(?P=grouping)) [.,] \d+ )?
    """,
    re.VERBOSE,
)


def parse_number(text: str, decimal_separator: str = "") -> float | None:
    """Return `text` as a number, or None if it is not one or is ambiguous, as `1,234` is.

    `decimal_separator` is the one that the rest of the file uses, if known.
    """
    text = _normalize_punctuation(text)
    if match := AMBIGUOUS_NUMBER_PATTERN.fullmatch(text):
        if match["separator"] == "," and decimal_separator == ".":
            text = text.replace(",", "")
        elif match["separator"] != (decimal_separator or "."):
            return None
    else:
        text = _remove_grouping(text)
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if isfinite(number) else None


def detect_decimal_separator(texts: Iterable[str]) -> str:
    """Return the decimal separator of the unambiguous numbers in `texts`, or "" if they have none or both."""
    separators: set[str] = set()
    for text in map(_normalize_punctuation, texts):
        if not AMBIGUOUS_NUMBER_PATTERN.fullmatch(text) and parse_number(text) is not None:
            separators.update(re.findall(r"[.,]", _remove_grouping(text)))
    return separators.pop() if len(separators) == 1 else ""


def _normalize_punctuation(text: str) -> str:
    # `float` accepts the digits of any script, but only ASCII punctuation. NFKC would turn 10⁵ into 105.
    return text if text.isascii() else text.translate(ASCII_PUNCTUATION)


def _remove_grouping(text: str) -> str:
    match = GROUPED_NUMBER_PATTERN.fullmatch(text)
    return text.replace(match["grouping"], "") if match else text
