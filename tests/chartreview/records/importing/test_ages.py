"""Parsing ages."""

import pytest

from chartreview.records.importing.ages import parse_age


@pytest.mark.parametrize("text", [">89", "> 89", "over 89", ">=90", "≥90", "90+", "90 or older", "90 years", "90.0"])
def test_a_top_coded_age_is_90(text):
    assert parse_age(text) == 90


@pytest.mark.parametrize(("text", "expected"), [("<1", 0), ("0,5", 0.5), ("47 y", 47), ("61.250", 61.25)])
def test_other_spellings_give_their_age(text, expected):
    assert parse_age(text) == expected


@pytest.mark.parametrize("text", ["", "old", "<18", "40-49", "6 months"])
def test_text_that_states_no_number_of_years_has_no_age(text):
    assert parse_age(text) is None
