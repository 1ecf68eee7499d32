"""Logical lines, headings and checkboxes in the plain text of a note."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from notelayout.headings import SectionKind
from notelayout.layout import TEXT_SEPARATOR, Layout

FRAGMENTS = [
    *("Plan", "FH", "no ", "Yes", "No", "gout", "AND ", "a line that is long enough to be wrapped", "😀", "é"),
    *(":", ".", ", ", " ", "   ", "\t", "|", "\n", "\r\n", "<br>", "<td>", "~", "- ", "[ ]", "[x]", "(-)", "☐"),
]
NOTES = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


def list_titles(text):
    return [text[start:end] for start, end, kind in Layout(text).headings if kind is not SectionKind.FIELD]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Past Medical History:\nAge: 70\nEXAMEN FÍSICO: normal.,PLAN: , rest. She said: no",
            ["Past Medical History:", "EXAMEN FÍSICO:", "PLAN:"],
        ),
        ("Social History\nLives alone\nBrief Ward Course\nSettled.", ["Social History", "Brief Ward Course"]),
        ("Well.   Allergies   No Known Problems   Active Problems   Gout", ["Allergies", "Active Problems"]),
        ("has gout FH: none A/P: rest", ["FH:", "A/P:"]),
        ("Discharge Medications: none\nTobacco: none", ["Discharge Medications:"]),
        ("## Next steps\nRest<br>Plan: rest", ["Next steps", "Plan:"]),
        ("She agreed to the following:\nrest, and this is our plan: sleep", []),
    ],
)
def test_headings_are_found_and_other_colons_are_ignored(text, expected):
    assert list_titles(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She walked to the end of\nthe ward.\nSlept", ["She walked to the end of the ward.", "Slept"]),
        ("She walked to the end of\n\nthe ward.", ["She walked to the end of the ward."]),
        ("A list of things to bring\n- boots\n- coat", ["A list of things to bring", "- boots", "- coat"]),
        ("Past medical history\ngout", ["Past medical history", "gout"]),
        ("A pair\nof boots", ["A pair of boots"]),
        ("Boots<br>and a coat", ["Boots", "and a coat"]),
    ],
)
def test_a_wrap_joins_two_lines_and_an_explicit_break_does_not(text, expected):
    assert [" ".join(line.split()) for line in Layout(text).logical_text.split("\n")] == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(NOTES)
def test_every_span_lies_in_the_original_text(text):
    layout = Layout(text)
    spans = [heading[:2] for heading in layout.headings]
    for box in layout.checkboxes:
        spans += [(box.start, box.end), box.label, box.question or box.label]
    assert len(layout.logical_text) == len(text)
    assert all(0 <= start <= end <= len(text) for start, end in spans)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(NOTES, NOTES)
def test_joined_texts_keep_their_own_lines(first, second):
    joined = Layout(first + TEXT_SEPARATOR + second).logical_text
    assert joined == Layout(first).logical_text + TEXT_SEPARATOR + Layout(second).logical_text
