"""Parsing ages, including those that de-identification has replaced by a bound."""

import re

from chartreview.records.importing.numbers import parse_number

_AGE_PATTERN = re.compile(
    r"""
    (?: (?P<above> >(?!=) | over | above | older\ than ) | (?P<below> <(?!=) | under ) | >= | ≥ )? \s*
    (?P<number> \d+ (?:[.,]\d+)? ) \s*
    (?: \+ )? \s* (?: years? | yrs? | y | yo | y/o )? \s* (?: old )? \s* (?: (?:or|and) \s (?:older|over|above) )?
    """,
    re.VERBOSE | re.IGNORECASE,
)


def parse_age(text: str) -> float | None:
    """Return the age in years that `text` states, or None if it states none.

    A lower bound gives the youngest age that meets it, so ">89" and "90+" are both 90. "<1" is 0.
    """
    match = _AGE_PATTERN.fullmatch(text)
    if match is None:
        return parse_number(text)
    age = parse_number(match["number"], "," if "," in match["number"] else ".")
    if match["below"]:
        return 0 if age == 1 else None  # Any other upper bound says too little.
    return age + 1 if match["above"] and age is not None else age
