"""A named value in a text, and the interval that it denotes in any unit."""

from math import inf, nextafter
from typing import NamedTuple

from phenotyping.engine.measurements.quantities import QUANTITIES
from phenotyping.engine.measurements.units import NO_UNIT, Unit, get_unit


class Interval(NamedTuple):
    """Both ends are inclusive. A strict bound is the adjacent floating-point number."""

    low: float
    high: float

    @classmethod
    def from_comparator(cls, comparator: str, low: float, high: float) -> Interval:
        """Return the values that `comparator` and the range from `low` to `high` allow."""
        match comparator:
            case "<":
                return cls(-inf, nextafter(high, -inf))
            case "<=":
                return cls(-inf, high)
            case ">":
                return cls(nextafter(low, inf), inf)
            case ">=":
                return cls(low, inf)
        return cls(low, high)

    def contains(self, other: Interval) -> bool:
        return self.low <= other.low and other.high <= self.high


class Measurement(NamedTuple):
    """Offsets count code points. `start:end` covers the name and the value, unless the name is a column's header."""

    start: int
    end: int
    value_start: int  # The value includes its comparator and unit.
    value_end: int
    name: str  # As written
    quantity: str  # The standard name of a known quantity, or ""
    value: float  # In `unit`. It is the midpoint of a range, and the bound that follows a comparator.
    low: float  # The ends of a range, and otherwise equal to `value`
    high: float
    comparator: str  # "", "<", "<=", ">" or ">="
    unit: str  # The standard spelling, or "" if no unit is written
    words: tuple[str, ...]  # The folded words of the phrase that contains the name

    def shift(self, offset: int) -> Measurement:
        return Measurement(
            self.start + offset, self.end + offset, self.value_start + offset, self.value_end + offset, *self[4:]
        )

    def resolve_unit(self) -> Unit:
        """Return the unit as written, or else the one that the value of a known quantity implies."""
        unit = get_unit(self.unit)
        return (QUANTITIES[self.quantity].resolve_unit(self.value, unit) or unit) if self.quantity else unit

    def get_interval(self, unit: str) -> Interval | None:
        """Return the values that this allows in `unit`, or None if they cannot be converted into it.

        If either unit is missing, the numbers are taken as written.
        """
        source = self.resolve_unit()
        target = get_unit(unit)
        quantity = QUANTITIES.get(self.quantity)
        ends = [self.low, self.high]
        if source is NO_UNIT or target is NO_UNIT:
            return Interval.from_comparator(self.comparator, *ends)
        if source.dimension == target.dimension:
            return Interval.from_comparator(self.comparator, *[source.convert(end, target) for end in ends])
        if quantity and quantity.has_dimension(source) and quantity.has_dimension(target):
            return Interval.from_comparator(self.comparator, *[quantity.convert(end, source, target) for end in ends])
        return None

    def has_words(self, words: tuple[str, ...]) -> bool:
        """Return whether the folded `words` occur consecutively in the name's phrase."""
        return f" {' '.join(words)} " in f" {' '.join(self.words)} "
