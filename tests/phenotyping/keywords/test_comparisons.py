"""Keywords such as `LVEF <= 30`."""

import random
from types import SimpleNamespace

import pytest

from annotations.phenotype_management.actions import create_phenotype
from annotations.phenotypes.marks import build_keyword_marks
from annotations.phenotypes.validation import validate_keywords
from chartreview.lib.exceptions import UserError
from phenotyping.engine.api import Modifier, parse_comparison
from phenotyping.keywords.comparisons import parse_measurement_comparison
from phenotyping.keywords.mentions import find_term_mentions
from phenotyping.keywords.terms import get_term_weights
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv, run_queued_jobs

FRAGMENTS = (
    *("LVEF 20%", "Fracción de eyección del 25%", "ejection\nfraction of 28", "EF25", "Haemoglobin 7.1", "Hb: 6,9"),
    *("a 70-year-old", "82yo", "BP 150/100", "seated 160/110 mmHg", "40 pack-years", "2 ppd", "Na-121 K-6.2"),
    *("oesophageal diameter 4 cm", "eosinophils 900", "🙂 Straße", "seen on 3/4/2020", "stable overnight"),
)


@pytest.mark.parametrize(
    "keyword",
    [
        *("LVEF <= 30", "hemoglobin < 8", "age > 65", "SBP >= 150", "DBP > 90", "pack-years > 20", "K > 6"),
        *("esophageal diameter > 3 cm", "eosinophils count > 500"),
    ],
)
def test_reading_only_the_passages_with_the_name_misses_no_match(keyword):
    rng = random.Random(0)
    match_count = 0
    for _ in range(30):
        text = "".join(fragment + rng.choice([".\n", ".\n", ", ", "; "]) for fragment in rng.sample(FRAGMENTS, 8))
        expected = parse_comparison(keyword).find_matches(text)
        assert parse_measurement_comparison(keyword).find_measurements(text) == expected
        match_count += len(expected)
    assert match_count


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Temperature 102 today.", Modifier(0)),
        ("No acute distress, temperature 102.", Modifier(0)),
        ("No rash with a temperature of 102.", Modifier(0)),
        ("Denies temperature of 102.", Modifier.NEGATED),
        ("Denies chills or temperature > 102.", Modifier.NEGATED),
        ("Her mother had a temperature of 102.", Modifier.FAMILY),
    ],
)
def test_a_negation_applies_to_a_value_only_if_it_concerns_that_value(text, expected):
    [_, [mention]] = find_term_mentions(["Seen today.", text], ["temperature > 101 °F"])
    assert mention.modifiers == expected


@pytest.mark.parametrize("keyword", ["LVEF <=", "LVEF < thirty", "> 50% stenosis", "MELD > 20 furlongs", "EF != 30"])
def test_a_malformed_comparison_is_not_a_keyword(keyword):
    with pytest.raises(UserError, match=f"“{keyword}” cannot be read"):
        validate_keywords([keyword])


@pytest.mark.parametrize("keyword", ["R>L", "c.1521G>A", "T>C", "left > right"])
def test_other_text_with_an_operator_is_a_plain_keyword(keyword):
    validate_keywords([keyword])
    assert parse_measurement_comparison(keyword) is None


def test_a_name_that_is_a_comparison_does_not_match_its_words():
    assert get_term_weights(SimpleNamespace(name="EF <= 30", keywords=["LVEF ≤ 30%"])) == {"LVEF <= 30%": 1}


def test_a_rater_sees_the_matching_measurements_underlined():
    text = "EF 60% before, and EF 20% now."
    phenotype = SimpleNamespace(pk=1, colour=0, name="Cardiomyopathy", keywords=["LVEF <= 30"])
    [mark] = build_keyword_marks([phenotype], [SimpleNamespace(pk=1, text=text)])
    assert text[mark.start : mark.end] == "EF 20%"


def test_keyword_matches_quote_the_name_and_the_value(operator, admin_api):
    texts = {"high": "🙂 Her A1c was 8,1%.", "low": "HbA1c 6.1%", "relative": "Her mother had an HbA1c of 9%."}
    rows = ([note_id, note_id, text] for note_id, text in texts.items())
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "text"], *rows))
    phenotype = create_phenotype(actor=operator, name="Poor control", keywords=["HbA1c > 6,5, hyperglycemia"])
    assert phenotype.keywords == ["HbA1c > 6,5", "hyperglycemia"]
    path = f"keywords/{phenotype.pk}/matches/"
    admin_api.post(path)
    run_queued_jobs(operator)
    results = admin_api.get(path).json()["results"]
    assert [(match["chart_id"], match["affirmed"], match["quotes"][0]["phrase"]) for match in results] == [
        ("high", True, "A1c was 8,1%"),
        ("relative", False, "HbA1c of 9%"),
    ]
