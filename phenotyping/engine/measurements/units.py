"""Units of measurement: their spellings, and conversion between those of one dimension."""

import re
from functools import lru_cache
from typing import NamedTuple

from phenotyping.engine.measurements.lexicon import DATA_DIRECTORY, build_alternation
from phenotyping.engine.preprocessing.phrase_lists import read_toml, split_phrase_list

SECONDS_PER_DAY = 86400
SIGNIFICANT_DIGITS = 7  # A converted value is rounded, so that 100.4 °F equals 38 °C.


class Unit(NamedTuple):
    """A value in this unit equals `value * factor + offset` in the base unit of `dimension`."""

    symbol: str
    dimension: str
    factor: float = 1.0
    offset: float = 0.0
    quantity: str = ""  # The quantity that the unit implies without a name, such as age for "year-old"

    def convert(self, value: float, target: Unit) -> float:
        """Return `value` in `target`, which must have the same dimension."""
        if self.symbol == target.symbol:
            return value
        return round_significant((value * self.factor + self.offset - target.offset) / target.factor)


NO_UNIT = Unit("", "")


def round_significant(value: float) -> float:
    return float(f"{value:.{SIGNIFICANT_DIGITS}g}")


@lru_cache(maxsize=4096)
def parse_unit(spelling: str) -> Unit | None:
    """Return the unit that the whole of `spelling` denotes, `NO_UNIT` if it is empty, and otherwise None."""
    if not spelling:
        return NO_UNIT
    if _normalize_spelling(spelling) in _SIMPLE_UNITS:
        return _SIMPLE_UNITS[_normalize_spelling(spelling)]
    *numerators, denominator = _DIVISION.split(spelling)
    divisor = _SIMPLE_UNITS.get(_normalize_spelling(denominator))
    dividend = parse_unit("/".join(numerators) or "count") if numerators else None
    if dividend is None or divisor is None:
        return None
    singular = divisor.symbol.removesuffix("s") if divisor.factor >= SECONDS_PER_DAY else divisor.symbol
    symbol = f"{dividend.symbol.removeprefix('count')}/{singular}"
    return Unit(symbol, f"{dividend.dimension}/{divisor.dimension}", dividend.factor / divisor.factor)


def get_unit(symbol: str) -> Unit:
    """Return the unit of `symbol`. An unknown symbol is a unit with a dimension of its own."""
    return parse_unit(symbol) or Unit(symbol, symbol.casefold())


def list_unit_spellings(quantity: str) -> list[str]:
    """Return the spellings of the units that imply `quantity`."""
    return [spelling for spelling, unit in _SPELLINGS.items() if unit.quantity == quantity]


def _normalize_spelling(spelling: str) -> str:
    return "".join(spelling.casefold().split()).replace("×", "x")


def _read_spellings() -> dict[str, Unit]:
    units: dict[str, Unit] = {}
    for symbol, fields in read_toml(DATA_DIRECTORY / "units.toml").items():
        spellings = split_phrase_list(fields.pop("spellings", ""))
        units |= dict.fromkeys([symbol, *spellings], Unit(symbol, **fields))
    return units


def _build_unit_pattern() -> str:
    others = build_alternation(spelling for spelling in _SPELLINGS if not spelling.startswith("x10"))
    multipliers = build_alternation(spelling[1:] for spelling in _SPELLINGS if spelling.startswith("x10"))
    simple = rf"(?:[x×] ?(?:{multipliers})|{others})(?:(?<![a-z\d])|(?![a-zà-ÿ\d]))"
    return rf"(?i:(?:{_DIVISION.pattern})?{simple}(?:(?:{_DIVISION.pattern}){simple}){{0,2}})"


_DIVISION = re.compile(r" ?/ ?| ?\bper (?!cent)", re.IGNORECASE)
_SPELLINGS = _read_spellings()
_SIMPLE_UNITS = {_normalize_spelling(spelling): unit for spelling, unit in _SPELLINGS.items()}
UNIT_PATTERN = _build_unit_pattern()
