"""Rounding of formatted numbers."""

import pytest
from django.template.defaultfilters import floatformat

from chartreview.lib.formatting import format_interval, format_percent, format_precise_percent


@pytest.mark.parametrize(
    ("value", "expected"), [(39 / 40, 98), (37 / 40, 93), (1 / 8, 13), (29 / 200, 15), (0.9749999999999999, 98)]
)
def test_a_tie_rounds_up_as_a_percentage_and_as_a_decimal(value, expected):
    assert format_percent(value) == f"{expected}%"
    estimate = {"value": value, "low": value, "high": value}
    assert format_interval(estimate) == f"0.{expected} (0.{expected} to 0.{expected})"


def test_every_fraction_rounds_as_in_the_floatformat_filter():
    values = [count / total for total in range(1, 201) for count in range(total + 1)]
    formatted_values = [format_interval({"value": value, "low": None, "high": None}) for value in values]
    assert formatted_values == [floatformat(value, "2u") for value in values]


def test_a_precise_percentage_rounds_a_tie_up():
    assert format_precise_percent(1 / 16) == "6.3%"


def test_a_negative_value_that_rounds_to_zero_has_no_sign():
    assert format_interval({"value": -0.001, "low": -0.125, "high": 0}) == "0.00 (-0.13 to 0.00)"
