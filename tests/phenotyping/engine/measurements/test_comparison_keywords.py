"""Parsing of keywords such as `LVEF <= 30`, and which measurements they match."""

import pytest

from phenotyping.engine.api import parse_comparison


@pytest.mark.parametrize(
    ("keyword", "matching_text", "other_text"),
    [
        ("LVEF <= 30", "ejection fraction of 30%", "ejection fraction of 31%"),
        ("EF < 30", "LVEF 29", "LVEF 30"),
        ("LVEF <= 30", "EF 25-30%", "EF 30-35%"),
        ("LVEF < 30", "EF <30%", "EF <40%"),
        ("LVEF >= 50", "EF >55%", "EF <55%"),
        ("LVEF ≤ 30%", "EF 0.25", "EF 0.55"),
        ("LVEF <= 30", "FEVI del 25%", "gallbladder EF 25%"),
        ("temp >= 100.4", "T 38.0 C", "T 37.9 C"),
        ("weight > 100 kg", "weighs 230 pounds", "weighs 210 pounds"),
        ("creatinine > 2", "creatinine 200 umol/L", "creatinine 150 umol/L"),
        ("creatinine > 177 µmol/L", "Cr 2.1", "Cr 1.9"),
        ("HbA1c >= 9", "A1c 80 mmol/mol", "A1c 53 mmol/mol"),
        ("platelet count < 100,000", "plt 80", "platelets 162,000"),
        ("K > 5,5", "potassium 5.9", "potassium 20 mEq"),
        ("FEV1 < 50% predicted", "FEV1 1.2 L (45%)", "FEV1 3.1 L"),
        ("DBP >= 90", "BP 150/95", "BP 150/85"),
        ("age >= 65", "a 70-year-old", "a 70-day-old"),
        ("BMI between 25 and 30", "BMI 30", "BMI 31"),
        ("25 <= BMI < 30", "BMI 25", "BMI 30"),
        ("INR = 2-3", "INR 2.5", "INR 3.5"),
        ("Gleason = 7", "Gleason score of 7", "Gleason score of 8"),
        ("T-score <= -2.5", "T-score of -2.7", "T-score of -1.0"),
        ("Ferritin level > 500", "FERRITIN: 900", "transferrin 900"),
        ("nodule > 1 cm", "a 12 mm nodule", "a 8 mm nodule"),
    ],
)
def test_a_comparison_matches_only_values_that_certainly_satisfy_it(keyword, matching_text, other_text):
    comparison = parse_comparison(keyword)
    assert len(comparison.find_matches(matching_text)) == 1
    assert comparison.find_matches(other_text) == []
    assert parse_comparison(str(comparison)) == comparison


@pytest.mark.parametrize(
    "keyword",
    ["", "heart failure", "EF", "< 30", "3 < 30", "a<b", "EF != 30", "EF < 1.2.3", "BMI = 30-25", "EF < 30 and x"],
)
def test_other_keywords_are_not_comparisons(keyword):
    assert parse_comparison(keyword) is None


def test_synonyms_give_equal_comparisons():
    assert parse_comparison("LVEF <= 30") == parse_comparison("ejection  fraction≤30 %")
