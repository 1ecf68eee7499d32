"""The common quantities of `data/quantities.toml`, with their synonyms and units."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from phenotyping.engine.measurements.lexicon import DATA_DIRECTORY, get_phrases, split_name
from phenotyping.engine.measurements.units import NO_UNIT, Unit, get_unit, list_unit_spellings, round_significant
from phenotyping.engine.preprocessing.normalization import fold_word
from phenotyping.engine.preprocessing.phrase_lists import read_toml, split_phrase_list

SYSTOLIC_PRESSURE = "systolic blood pressure"
DIASTOLIC_PRESSURE = "diastolic blood pressure"
# "Degrees" does not tell Celsius from Fahrenheit, and "150K" does not give the volume.
_INCOMPLETE_UNITS = {"°": ("°C",), "10^3": ("10^9/L",)}
_GLUED_VALUE = re.compile(r"([a-z]+)([0-9]{2,3})")


@dataclass(frozen=True, eq=False)
class Quantity:
    name: str
    spellings: tuple[str, ...]
    unit_ranges: dict[Unit, Sequence[float]]  # The plausible values in each unit. The first is the standard unit.
    conversions: dict[Unit, Sequence[float]]  # The factor and offset into the standard unit
    excluded_words: frozenset[str]

    @property
    def implying_units(self) -> list[str]:
        """The spellings of the units that stand for this quantity without its name, such as "year-old" for age."""
        return (
            ["mmHg", "mm Hg"]
            if self.name in (SYSTOLIC_PRESSURE, DIASTOLIC_PRESSURE)
            else list_unit_spellings(self.name)
        )

    @property
    def standard_unit(self) -> Unit:
        return next(iter(self.unit_ranges))

    def resolve_unit(self, value: float, unit: Unit) -> Unit | None:
        """Return the unit of `value`, inferred if `unit` is missing, or None if it is no value of this quantity."""
        if unit is NO_UNIT or self.standard_unit.symbol in _INCOMPLETE_UNITS.get(unit.symbol, ()):
            return next((other for other, (low, high) in self.unit_ranges.items() if low <= value <= high), None)
        return unit if self.has_dimension(unit) else None

    def is_plausible(self, value: float, unit: Unit) -> bool:
        resolved = self.resolve_unit(value, unit)
        return resolved is not None and any(
            other.dimension == resolved.dimension and low <= resolved.convert(value, other) <= high
            for other, (low, high) in self.unit_ranges.items()
        )

    def has_dimension(self, unit: Unit) -> bool:
        return any(unit.dimension == other.dimension for other in self.unit_ranges)

    def convert(self, value: float, source: Unit, target: Unit) -> float:
        """Convert `value` between two units for which `has_dimension` holds."""
        if source.dimension == target.dimension:
            return source.convert(value, target)
        source_base, source_factor, source_offset = self._get_conversion(source)
        target_base, target_factor, target_offset = self._get_conversion(target)
        standard_value = source.convert(value, source_base) * source_factor + source_offset
        return target_base.convert(round_significant((standard_value - target_offset) / target_factor), target)

    def _get_conversion(self, unit: Unit) -> tuple[Unit, float, float]:
        """Return a unit with the dimension of `unit`, and its factor and offset into the standard unit."""
        for other, (factor, offset) in self.conversions.items():
            if other.dimension == unit.dimension:
                return other, factor, offset
        return self.standard_unit, 1.0, 0.0


def find_quantities(words: tuple[str, ...]) -> Sequence[Quantity]:
    """Return the quantities of which the folded `words` are a whole spelling."""
    return _QUANTITIES_BY_SPELLING.get(words, ())


def split_glued_value(token: str) -> tuple[str, float] | None:
    """Return the folded name and the value in a `token` such as "BMI32", or None for a word such as "FEV1"."""
    match = _GLUED_VALUE.fullmatch(token.lower())
    if match and any(quantity.is_plausible(int(match[2]), NO_UNIT) for quantity in find_quantities((match[1],))):
        return match[1], float(match[2])
    return None


def _build_quantity(name: str, fields: dict[str, Any]) -> Quantity:
    excluded_words = [*split_phrase_list(fields.get("excluded", "")), *get_phrases("specimens")]
    return Quantity(
        name=name,
        spellings=(name, *split_phrase_list(fields["names"])),
        unit_ranges={get_unit(symbol): bounds for symbol, bounds in fields["units"].items()},
        conversions={get_unit(symbol): terms for symbol, terms in fields.get("conversions", {}).items()},
        excluded_words=frozenset(map(fold_word, excluded_words)),
    )


def _index_spellings() -> dict[tuple[str, ...], list[Quantity]]:
    index = defaultdict(list)
    for quantity in QUANTITIES.values():
        for words in dict.fromkeys(map(split_name, quantity.spellings)):
            index[words].append(quantity)
    return dict(index)


QUANTITIES = {
    name: _build_quantity(name, fields) for name, fields in read_toml(DATA_DIRECTORY / "quantities.toml").items()
}
_QUANTITIES_BY_SPELLING = _index_spellings()
