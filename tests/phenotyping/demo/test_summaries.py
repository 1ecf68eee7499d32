"""The generator of synthetic discharge summaries."""

import itertools
import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

import pytest

from phenotyping.demo.synthetic.conditions import CONDITIONS
from phenotyping.demo.synthetic.summaries import generate_summaries

for_each_condition = pytest.mark.parametrize("condition", CONDITIONS, ids=lambda condition: condition.name)


@pytest.fixture(scope="module")
def notes():
    return list(generate_summaries(1000))


def parse_age_and_sex(note):
    header = re.search(r"(?:Age|Age/sex|Patient): (\d+)(?: +Sex: | |-year-old )(\w)", note.text)
    return int(header[1]), header[2].upper()


@pytest.mark.slow
def test_a_seed_gives_the_same_notes_in_any_process():
    script = (
        "from phenotyping.demo.synthetic.summaries import generate_summaries;"
        "print(ascii([note.text for note in generate_summaries(30, seed=7)]))"
    )
    expected = ascii([note.text for note in generate_summaries(30, seed=7)])
    for hash_seed in ("1", "2"):
        output = subprocess.check_output(
            [sys.executable, "-c", script],
            cwd=Path(__file__).parents[3],
            env=os.environ | {"PYTHONHASHSEED": hash_seed},
            text=True,
        )
        assert output.strip() == expected


def test_another_seed_gives_other_notes():
    assert list(generate_summaries(3, seed=1)) != list(generate_summaries(3, seed=2))


@pytest.mark.parametrize("count", [0, 1, 17])
def test_exactly_the_requested_number_is_generated(count):
    assert len(list(generate_summaries(count))) == count


def test_every_note_starts_with_a_unique_synthetic_banner(notes):
    assert all(note.text.startswith(f"SYNTHETIC NOTE {note.note_id}.") for note in notes)
    assert len({note.text[:200] for note in notes}) == len(notes)


def test_no_placeholder_or_marker_is_left_in_the_text(notes):
    for note in [*notes, *generate_summaries(20, word_count=2000)]:
        assert not re.search(r"[{}\[\]|\x00-\x09\x0b-\x1f]", note.text)


def test_evidence_spans_cover_whole_phrases(notes):
    for note in notes:
        for start, end in itertools.chain(*note.evidence.values()):
            assert re.fullmatch(r"\S(.*\S)?", note.text[start:end])
            assert not note.text[start - 1].isalnum()
            assert not note.text[end].isalnum()


@for_each_condition
def test_keywords_find_most_cases_by_their_evidence_but_also_match_non_cases(notes, condition):
    keyword = re.compile(rf"\b({'|'.join(map(re.escape, condition.keywords))})", re.IGNORECASE)
    is_matched = [
        any(keyword.search(note.text[start:end]) for start, end in note.evidence[condition.name])
        for note in notes
        if condition.name in note.evidence
    ]
    assert statistics.mean(is_matched) > 0.6
    assert any(keyword.search(note.text) for note in notes if condition.name not in note.evidence)


@for_each_condition
def test_prevalence_is_between_10_and_30_percent(notes, condition):
    assert 0.1 <= statistics.mean(condition.name in note.evidence for note in notes) <= 0.3


@for_each_condition
def test_borderline_mentions_occur_in_cases_and_non_cases(notes, condition):
    borderline_notes = [note for note in notes if condition.name in note.borderline_conditions]
    assert {condition.name in note.evidence for note in borderline_notes} == {True, False}


@for_each_condition
def test_some_cases_are_mentioned_only_once(notes, condition):
    unambiguous_notes = [note for note in notes if condition.name not in note.borderline_conditions]
    assert any(len(note.evidence.get(condition.name, ())) == 1 for note in unambiguous_notes)


def test_readmitted_patients_age_and_keep_their_sex_and_conditions(notes):
    notes_by_patient = [list(group) for _, group in itertools.groupby(notes, lambda note: note.patient_id)]
    assert {len(group) for group in notes_by_patient} == {1, 2, 3, 4}
    for group in notes_by_patient:
        for earlier, later in itertools.pairwise(group):
            age, sex = parse_age_and_sex(earlier)
            later_age, later_sex = parse_age_and_sex(later)
            assert earlier.date < later.date
            assert age <= later_age <= age + 2
            assert sex == later_sex
            assert earlier.evidence.keys() == later.evidence.keys()


def test_pronouns_agree_with_the_patients_sex(notes):
    opposite_sex_patterns = {"F": r"\b(he|his|him|man|male)\b", "M": r"\b(she|her|woman|female)\b"}
    for note in notes:
        assert not re.search(opposite_sex_patterns[parse_age_and_sex(note)[1]], note.text, re.IGNORECASE)


def test_notes_have_a_few_hundred_words_by_default(notes):
    quantiles = statistics.quantiles((len(note.text.split()) for note in notes), n=20)
    assert 350 <= quantiles[0] < quantiles[-1] <= 800


def test_notes_are_lengthened_to_the_requested_word_count():
    assert all(1900 <= len(note.text.split()) <= 2100 for note in generate_summaries(20, word_count=2000))
