"""Splitting the lists that users type."""

import pytest

from chartreview.lib.lists import split_list


@pytest.mark.parametrize(
    "entries",
    [
        ["HbA1c > 6,5", "diabetes"],
        ["platelets<100,000", "INR>1,5"],
        ["18,5 <= BMI < 24,9", "lean"],
        ["BMI between 18,5 and 24,9", "BMI = 25,5-29,9"],
        ["LVEF <= 30", "428", "250"],
    ],
)
def test_a_comma_inside_a_compared_number_separates_nothing(entries):
    assert split_list(", ".join(entries)) == entries


def test_any_other_comma_separates_entries():
    assert split_list("428,250;a\r\nb, ,a,EF<30,chf") == ["428", "250", "a", "b", "EF<30", "chf"]
