"""Inferring what belongs between the numbered lines of a note."""

import textwrap
from itertools import batched

import pytest

from chartreview.notes.formats.markup import strip_markup
from chartreview.notes.importing.line_separators import SeparatorDetector

TEXT = (
    "She reports three weeks of exertional breathlessness and swelling of both ankles, without any chest discomfort. "
    "There is no history of diabetes or thyroid disease. An echocardiogram showed moderate mitral regurgitation with "
    "preserved ventricular function, and she was started on furosemide. We will repeat her electrolytes in a week and "
    "see her again after the cardiology appointment, or sooner if she has any lightheadedness or palpitations."
)


def cut_into_chunks(text, size):
    return ["".join(characters) for characters in batched(text, size)]


def join_notes(*notes):
    detector = SeparatorDetector(notes)
    return [detector.decide(lines).join(lines) for lines in notes]


def test_chunks_of_any_size_are_joined_exactly():
    for size in range(20, len(TEXT) // 2):
        assert join_notes(cut_into_chunks(TEXT, size)) == [TEXT], size


def test_a_single_note_wrapped_into_several_lines_keeps_its_words_apart():
    for width in range(20, len(TEXT) // 3):
        [joined] = join_notes(textwrap.wrap(TEXT, width))
        assert joined.split() == TEXT.split(), width


def test_a_file_wrapped_at_any_width_keeps_its_words_apart():
    texts = [TEXT[start:] for start in (0, 4, 12, 18)]
    for width in range(20, len(texts[-1])):
        joined = join_notes(*(textwrap.wrap(text, width) for text in texts))
        assert list(map(str.split, joined)) == list(map(str.split, texts)), width


def test_chunks_and_wrapped_lines_of_one_width_are_decided_separately():
    for width in range(30, 140):
        chunked, wrapped = join_notes(cut_into_chunks(TEXT, width), textwrap.wrap(TEXT, width))
        assert (chunked, wrapped.split()) == (TEXT, TEXT.split()), width


def test_a_note_of_two_chunks_takes_its_size_from_the_other_notes():
    short_text = "Longstanding untreated hypothyroidism."
    assert join_notes(cut_into_chunks(TEXT, 33), cut_into_chunks(short_text, 33))[1] == short_text


@pytest.mark.parametrize("strip", [str.rstrip, str.strip])
def test_chunks_that_lost_their_spaces_get_them_back(strip):
    notes = [list(map(strip, cut_into_chunks(TEXT[start:], 50))) for start in (0, 4, 12, 18)]
    assert join_notes(*notes) == [TEXT[start:] for start in (0, 4, 12, 18)]


def test_chunks_are_recognised_after_their_line_ends_were_normalised():
    text = TEXT.replace(". ", ".\n")
    chunks = [chunk.replace("\r\n", "\n") for chunk in cut_into_chunks(text.replace("\n", "\r\n"), 100)]
    assert join_notes(chunks) == [text]


@pytest.mark.parametrize(
    "lines",
    [
        ["No fever", "No cough", "Walks"],
        ["no fever", "no cough", "walks"],
        ["Medications:", "  aspirin", "  warfarin"],
        ["Assessment", "", "Stable"],
        ["Sleeps poorly".ljust(30), "Eats well".ljust(30), "Walks daily".ljust(30)],
        ["-" * 60, "Plan", "-" * 60, "Rest"],
    ],
)
def test_separate_lines_stay_separate(lines):
    assert join_notes(lines) == ["\n".join(lines)]


def test_a_paragraph_cut_between_words_to_fit_a_column_is_joined_with_a_space():
    assert join_notes(textwrap.wrap(TEXT, 254)) == [TEXT]


@pytest.mark.parametrize("template", ["<p>%s</p>", r"{\rtf1\ansi %s}"])
def test_markup_in_chunks_keeps_its_words_whole(template):
    [joined] = join_notes(cut_into_chunks(template % TEXT, 70))
    assert strip_markup(joined) == TEXT


def test_html_in_wrapped_lines_keeps_its_words_apart():
    [joined] = join_notes(textwrap.wrap(f"<p>{TEXT}</p>", 70))
    assert strip_markup(joined) == TEXT
