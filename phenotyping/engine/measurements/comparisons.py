"""Keywords such as `LVEF <= 30`, which match measurements by name and value."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from phenotyping.engine.measurements.extractor import extract_measurements
from phenotyping.engine.measurements.lexicon import CLASSIFIED_TOKENS, COMPARATORS, Role, split_name
from phenotyping.engine.measurements.measurement import Interval, Measurement
from phenotyping.engine.measurements.numerals import DIGITS_PATTERN, format_number, parse_numeral
from phenotyping.engine.measurements.quantities import QUANTITIES, Quantity, find_quantities
from phenotyping.engine.measurements.units import NO_UNIT, Unit, parse_unit

MAX_COMPARISON_LENGTH = 200

_MIRRORED_OPERATORS = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_OPERATOR = r"<=|>=|=<|=>|==|[<>=≤≥]"
_NUMBER = rf"[-−]?{DIGITS_PATTERN}"
_NAME = r"(?P<name>[^<>=≤≥!≠]+?)"
_UNIT = r"(?P<unit>[^<>=≤≥]*)"
_ONE_BOUND = re.compile(rf"{_NAME} ?(?P<operator>{_OPERATOR}) ?(?P<number>{_NUMBER}) ?{_UNIT}")
_RANGE = re.compile(
    rf"(?i){_NAME}(?: between | ?= ?)(?P<low>{_NUMBER}) ?%?(?: and | to | ?[-–] ?)(?P<high>{_NUMBER}) ?{_UNIT}"
)
_TWO_BOUNDS = re.compile(rf"(?P<number>{_NUMBER}) ?%? ?(?P<operator><=|<|≤) ?(?P<rest>[^<>=≤≥]+[<≤].+)")


class Bound(NamedTuple):
    operator: str  # "<", "<=", ">", ">=" or "="
    value: float


@dataclass(frozen=True)
class Comparison:
    """A condition on the measurements of one quantity, or of one literal name if `quantity` is empty."""

    name: str = field(compare=False)  # As typed
    quantity: str
    words: tuple[str, ...]  # The folded words of a literal name
    bounds: tuple[Bound, ...]  # One, or a lower and an upper one
    unit: str

    def __str__(self) -> str:
        *lower_bounds, (operator, value) = self.bounds
        prefix = "".join(f"{format_number(low)} {_MIRRORED_OPERATORS[sign]} " for sign, low in lower_bounds)
        return f"{prefix}{self.name} {operator} {format_value(value, self.unit)}"

    @property
    def names(self) -> tuple[str, ...]:
        """Phrases, all the words of one of which are in every matching text, or () if no words need be."""
        if not self.quantity:
            name_words = re.findall(r"[^\W_]+", self.name)
            written_words = [word for word in name_words if CLASSIFIED_TOKENS[word][0] in self.words]
            return () if parse_unit(self.name) else (" ".join(written_words),)
        quantity = QUANTITIES[self.quantity]
        return () if quantity.implying_units else quantity.spellings

    def get_interval(self) -> Interval:
        """Return the values in `unit` that satisfy the comparison."""
        intervals = [Interval.from_comparator(operator, value, value) for operator, value in self.bounds]
        return Interval(intervals[0].low, intervals[-1].high)

    def matches(self, measurement: Measurement) -> bool:
        """Return whether `measurement` has this name, and every value that it allows satisfies the comparison."""
        has_name = measurement.quantity == self.quantity if self.quantity else measurement.has_words(self.words)
        interval = measurement.get_interval(self.unit) if has_name else None
        return interval is not None and self.get_interval().contains(interval)

    def find_matches(self, text: str) -> list[Measurement]:
        return list(filter(self.matches, extract_measurements(text)))


@lru_cache(maxsize=4096)
def parse_comparison(keyword: str) -> Comparison | None:
    """Return the comparison that `keyword` states, or None if it is not one."""
    if len(keyword) > MAX_COMPARISON_LENGTH:
        return None
    keyword = " ".join(keyword.split())
    if match := _RANGE.fullmatch(keyword):
        terms = [(">=", match["low"]), ("<=", match["high"])]
    elif (outer := _TWO_BOUNDS.fullmatch(keyword)) and (match := _ONE_BOUND.fullmatch(outer["rest"])):
        terms = [
            (_MIRRORED_OPERATORS[COMPARATORS[outer["operator"]]], outer["number"]),
            (match["operator"], match["number"]),
        ]
    elif match := _ONE_BOUND.fullmatch(keyword):
        terms = [(match["operator"], match["number"])]
    else:
        return None
    bounds = [_parse_bound(operator, numeral) for operator, numeral in terms]
    valid_bounds = tuple(bound for bound in bounds if bound)
    if len(valid_bounds) < len(bounds) or valid_bounds[0].value > valid_bounds[-1].value:
        return None
    return _build_comparison(match["name"].strip(), valid_bounds, match["unit"].strip())


def format_value(value: float, unit: str) -> str:
    separator = "" if unit in ("", "%") else " "
    return f"{format_number(value)}{separator}{unit}"


def _parse_bound(operator: str, numeral: str) -> Bound | None:
    values = parse_numeral(numeral.lstrip("-−"))
    if not values:
        return None
    standard_operator = COMPARATORS.get(operator.replace("=>", ">="), "=")
    return Bound(standard_operator, -values[0] if numeral[0] in "-−" else values[0])


def _build_comparison(name: str, bounds: tuple[Bound, ...], unit_text: str) -> Comparison | None:
    words = split_name(name)
    while len(words) > 1 and not find_quantities(words) and _is_optional(words[-1]):
        words = words[:-1]
    unit = _parse_leading_unit(unit_text)
    if not any(map(str.isalpha, "".join(words))) or unit is None:
        return None
    if resolved := _resolve_quantity(words, bounds[-1].value, unit):
        return Comparison(name, resolved[0].name, (), bounds, resolved[1].symbol)
    return Comparison(name, "", words, bounds, unit.symbol)


def _is_optional(word: str) -> bool:
    """Return whether a note may omit the last `word` of a name, as in "ferritin level" and "eosinophil count"."""
    return word == "count" or CLASSIFIED_TOKENS[word][1] is Role.MODIFIER


def _parse_leading_unit(text: str) -> Unit | None:
    """Return the unit in `text`, which may be followed by "predicted"."""
    return parse_unit(re.sub(r"(?i) ?(?:of )?pred(?:icted)?$", "", text))


def _resolve_quantity(words: tuple[str, ...], value: float, unit: Unit) -> tuple[Quantity, Unit] | None:
    """Return the known quantity that `words` name, and the unit of `value`."""
    quantities = find_quantities(words)
    for quantity in quantities:
        if resolved_unit := quantity.resolve_unit(value, unit):
            return quantity, resolved_unit
    return (quantities[0], quantities[0].standard_unit) if quantities and unit is NO_UNIT else None
