"""Term matching in the concept extractor."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.concepts import build_extractor

PROPERTY_SETTINGS = settings(max_examples=100, derandomize=True, deadline=None, database=None)
FRAGMENTS = [*"-\n :.,?()😀İ\u0301\ud800", "'s", "no", "none", "fever", "MI", "FH", "mother", "free", "absent"]
CONTEXT_SENSITIVE_WORDS = ["ALL", "OF", "gastro-", "esophageal", "fever", "free", "'s", "no", ""]


def extract_texts(extractor, text):
    return [text[mention.start : mention.end] for mention in extractor.extract_mentions(text)]


@pytest.mark.parametrize(
    ("term", "variant"),
    [
        ("heart failure", "HEART  Failure"),
        ("HEART FAILURE", "heart failure"),
        ("heart failure", "heart\r\n  failure"),
        ("heart failure", "heart-failure"),
        ("non-compliance", "noncompliance"),
        ("non-compliance", "non compliance"),
        ("gastroesophageal reflux", "gastro-esophageal reflux"),
        ("hypertension", "hyper-\ntension"),
        ("ulcer", "ulcers"),
        ("wheezes", "wheeze"),
        ("allergy", "allergies"),
        ("abscess", "abscesses"),
        ("metastasis", "metastases"),
        ("thrombus", "thrombi"),
        ("anemia", "anaemia"),
        ("tumor", "tumours"),
        ("Crohn disease", "Crohn’s disease"),
        ("Crohn's disease", "Crohns disease"),
        ("Parkinson's", "Parkinson's"),
        ("UTI", "UTIs"),
        ("infección urinaria", "INFECCIONES URINARIAS"),
        ("hipertensión", "hipertensio\u0301n"),
        ("Fußpilz", "FUSSPILZ"),
        ("ishal", "İshal"),
        ("fibrosis", "ﬁbrosis"),
        ("диабет", "Диабет"),
        ("糖尿病", "糖尿病"),
    ],
)
def test_a_term_matches_its_orthographic_variants(term, variant):
    assert extract_texts(build_extractor(concept=term), f"😀 İß has {variant}.") == [variant]


@pytest.mark.parametrize(
    ("terms", "text"),
    [
        ("MI", "Her family lives a mi away"),
        ("COLD", "a cold night"),
        ("cold|chronic obstructive lung disease", "a cold night"),
        ("ALL", "ALL SYSTEMS REVIEWED"),
        ("Ca", "lives in CA"),
        ("pain", "painting in Spain"),
        ("spine", "spin"),
        ("ano", "un año"),
        ("T-ALL", "tall"),
        ("heart failure", "heart. Failure"),
        ("heart failure", "heart\n\nfailure"),
        ("heart failure", "- heart\n- failure"),
        ("...", "well..  then"),
    ],
)
def test_a_term_does_not_match_similar_text(terms, text):
    assert extract_texts(build_extractor(concept=terms), text) == []


def test_an_abbreviation_matches_in_its_required_case():
    extractor = build_extractor(a="CHF", b="cold|chronic obstructive lung disease", c="EtOH")
    assert extract_texts(extractor, "CHF/EtOH and has COLD") == ["CHF", "EtOH", "COLD"]


def test_the_longest_match_is_kept_even_if_it_starts_later():
    extractor = build_extractor(a="left kidney", b="kidney failure", c="kidney", d="left")
    assert extract_texts(extractor, "left kidney failure") == ["left", "kidney failure"]


def test_a_term_of_two_concepts_gives_a_mention_of_each():
    mentions = build_extractor(a="discharge|Discharge", b="discharge").extract_mentions("discharge")
    assert [mention.concept_id for mention in mentions] == ["a", "b"]


def test_an_empty_vocabulary_gives_no_mentions():
    assert build_extractor().extract_mentions("fever") == []


def test_an_empty_note_has_no_mentions():
    assert build_extractor(a="fever").extract_mentions("") == []


@pytest.mark.slow
@PROPERTY_SETTINGS
@given(st.text(), st.text())
def test_offsets_are_exact_for_any_surrounding_text(prefix, suffix):
    mentions = build_extractor(a="heart failure").extract_mentions(f"{prefix} Heart failure {suffix}")
    assert (len(prefix) + 1, len(prefix) + 14) in [(mention.start, mention.end) for mention in mentions]


@pytest.mark.slow
@PROPERTY_SETTINGS
@given(st.lists(st.sampled_from(FRAGMENTS), max_size=30).map("".join))
def test_mentions_are_sorted_disjoint_and_within_the_text(text):
    mentions = build_extractor(a="fever", b="MI", c="fever free").extract_mentions(text)
    offsets = [0, *(offset for mention in mentions for offset in (mention.start, mention.end)), len(text)]
    assert offsets == sorted(offsets)


@pytest.mark.slow
@PROPERTY_SETTINGS
@given(st.lists(st.lists(st.sampled_from(CONTEXT_SENSITIVE_WORDS), max_size=4).map(" ".join), max_size=6))
def test_batch_extraction_equals_extraction_of_each_note(notes):
    extractor = build_extractor(a="fever", b="ALL", c="fever free", d="gastroesophageal", e="fever")
    notes = [note.replace("- ", "-") for note in notes]
    batch_mentions = [arrays.to_mentions(extractor.vocabulary) for arrays in extractor.extract_batch(notes)]
    assert batch_mentions == [extractor.extract_mentions(note) for note in notes]


@pytest.mark.slow
def test_extraction_imports_neither_torch_nor_django():
    names = ("default_vocabulary", "extractor", "readers.xmi")
    modules = ", ".join(f"phenotyping.engine.concepts.{name}" for name in names)
    script = f"import sys, {modules}; assert not {{'torch', 'django'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
