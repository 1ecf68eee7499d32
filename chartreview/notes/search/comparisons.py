"""Comparisons such as `LVEF <= 30`, which match the measurements in notes.

Extracting measurements is the work of a higher package, whose parser the setting `COMPARISON_PARSER` names.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from django.conf import settings
from django.utils.module_loading import import_string

from chartreview.lib.exceptions import UserError

COMPARISON_EXAMPLE = "as in LVEF <= 30"
OPERATOR_PATTERN = re.compile(r"!?[<>=≤≥≠]+")
SUPPORTED_OPERATORS = ("<", "<=", ">", ">=", "=", "≤", "≥", "=<", "=>", "==")
_LEADING_NUMBER = re.compile(r"\s*[-−]?\.?\d")


class MeasuredValue(NamedTuple):
    """A measurement at `text[start:end]`, which allows the values from `low` to `high`. Either may be infinite."""

    start: int
    end: int
    low: float
    high: float


class ComparisonTerm(ABC):
    """A condition on the measurements of one name. It is hashable, and `str` gives text that parses to it."""

    @property
    @abstractmethod
    def has_known_name(self) -> bool:
        """Whether its name is in the list of common quantities. Any other name matches literally."""

    @property
    @abstractmethod
    def quantity_key(self) -> str:
        """Text that is equal for two terms only if their `read_values` give equal results."""

    @property
    @abstractmethod
    def interval(self) -> tuple[float, float]:
        """The lowest and the highest value that satisfy it, in the unit of `read_values`."""

    @property
    @abstractmethod
    def index_words(self) -> list[str]:
        """Folded words, one of which starts a token of every note that has a value, or [] if there are none such."""

    @abstractmethod
    def read_values(self, texts: Sequence[str]) -> list[list[MeasuredValue]]:
        """Return the affirmed measurements of its name in each of `texts`, whether or not they satisfy it."""

    def find_spans(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """Return the start and end offsets of the affirmed measurements in each of `texts` that satisfy it."""
        low, high = self.interval
        return [
            [(value.start, value.end) for value in values if low <= value.low and value.high <= high]
            for values in self.read_values(texts)
        ]


def parse_comparison_term(text: str) -> ComparisonTerm | None:
    """Return the comparison that `text` states, or None if it is not a valid one."""
    parser: Callable[[str], ComparisonTerm | None] = import_string(settings.COMPARISON_PARSER)
    return parser(text)


def require_comparison_term(text: str) -> ComparisonTerm:
    """Return the comparison that `text` states, or raise `UserError`."""
    term = parse_comparison_term(text)
    if term is None:
        raise UserError(describe_comparison_error(text))
    return term


def is_malformed_comparison(text: str) -> bool:
    """Return whether `text` is meant as a comparison and is not a valid one. "R>L" and "c.1521G>A" are plain text."""
    operator = OPERATOR_PATTERN.search(text)
    if operator is None or parse_comparison_term(text):
        return False
    name = text[: operator.start()]
    value = text[operator.end() :]
    if operator[0] not in ("<", ">", "=") or _LEADING_NUMBER.match(value):
        return True
    named_term = parse_comparison_term(f"{name} < 1")
    is_mutation = bool(name[-1:].isalpha() and value[:1].isalpha())  # "T>C", in which T is not a temperature
    return named_term is not None and named_term.has_known_name and not is_mutation


def describe_comparison_error(text: str) -> str:
    """Return why `text` is not a comparison. The message quotes only an operator, since `text` may name a patient."""
    operators = OPERATOR_PATTERN.findall(text)
    if not operators:
        return f"A comparison needs a name, one of <, <=, >, >= and =, and a number, {COMPARISON_EXAMPLE}."
    if unsupported := [operator for operator in operators if operator not in SUPPORTED_OPERATORS]:
        return f"A comparison cannot use “{unsupported[0]}”. Use <, <=, >, >= or =, {COMPARISON_EXAMPLE}."
    if len(operators) > 1:
        return "A comparison with two limits needs the lower one first, as in 25 <= BMI < 30."
    [operator] = operators
    name, _, value = text.partition(operator)
    if not any(map(str.isalpha, name)):
        return f"A comparison needs the name of a measurement before “{operator}”, {COMPARISON_EXAMPLE}."
    if not _LEADING_NUMBER.match(value):
        return f"A comparison needs a number in digits after “{operator}”, {COMPARISON_EXAMPLE}."
    if re.search(r"\d\s*(?:[-–]|to)\s*\d", value):
        return "A range needs “=” and the lower limit first, as in BMI = 25-30."
    return f"The number or unit after “{operator}” is not recognised. Write it as in weight > 100.5 kg."
