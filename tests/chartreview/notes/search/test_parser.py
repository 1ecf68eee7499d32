"""Parsing and rejecting search queries."""

import pytest

from chartreview.lib.exceptions import UserError
from chartreview.notes.search.parser import SearchQuery, SearchTerm, parse_query


@pytest.mark.parametrize(
    ("text", "operator"),
    [
        ("smith 30..40", ".."),
        ("smith [30 TO 40]", "["),
        ("smith NEAR/3 pain", "NEAR"),
        ("smith ADJ2 pain", "ADJ"),
        ('"smith pain"~3', "~"),
        ("smith^2", "^"),
        ("smith | pain", "|"),
        ("smith && pain", "&&"),
        ("smith XOR pain", "XOR"),
        ("+smith", "+"),
        ("!smith", "!"),
        ("smith - pain", "-"),
        ("*smith", "*"),
        ("smi*th", "*"),
        ('"smith* pain"', "*"),
        ("smi?h", "?"),
        ("smith%", "%"),
        ("author:smith", ":"),
        ("/smith/", "/"),
        ("'smith pain'", "'"),
        ("smith 🙂", "🙂"),
        ("fever OR (smith pain)", "("),
        ("smith)", ")"),
        ("smith OR", "OR"),
        ("AND smith", "AND"),
        ("smith NOT", "NOT"),
        ("smith OR -pain", "OR -"),
        ("smith OR NOT pain", "OR NOT"),
        ("-smith OR pain", "OR"),
    ],
)
def test_unsupported_syntax_is_rejected_by_name_without_the_words_of_the_query(text, operator):
    with pytest.raises(UserError) as error:
        parse_query(text)
    assert f"does not support “{operator}”" in str(error.value)
    assert "smi" not in str(error.value)


@pytest.mark.parametrize(
    "text", ['""', "- * OR", "sm*", "smith" * 9, " ".join(f"smith{number}" for number in range(31))]
)
def test_an_empty_or_oversized_query_is_rejected_without_quoting_it(text):
    with pytest.raises(UserError) as error:
        parse_query(text)
    assert "sm" not in str(error.value)


def test_an_unclosed_quote_is_rejected():
    with pytest.raises(UserError, match="not closed"):
        parse_query('"heart failure')


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("covid-19", "covid 19"),
        ("s/p", "s p"),
        ("crohn's", "crohn s"),
        ("H&P", "h p"),
        ("120/80", "120 80"),
        ("b.i.d.", "b i d"),
        ("10:30", "10 30"),
        ("30%", "30"),
        ("HER2+", "her2"),
        ("?PE", "pe"),
        ("Dx:", "dx"),
        ("10^9/L", "10 9 l"),
        ("Lp(a)", "lp a"),
        ("t(9;22)(q34;q11)", "t 9 22 q34 q11"),
        ("HLA-B*57:01", "hla b 57 01"),
        ("ORIF", "orif"),
        ('"OR"', "or"),
        ('"NEAR SYNCOPE"', "near syncope"),
        ('"Dx:CHF (EF = 30%)"', "dx chf ef 30"),
        ("「血糖　尿蛋白」", "血糖 尿蛋白"),
    ],
)
def test_clinical_text_is_one_phrase(text, words):
    assert parse_query(text) == SearchQuery(((SearchTerm(tuple(words.split())),),), ())


@pytest.mark.parametrize(
    ("text", "equivalent"),
    [
        ("(etoh OR alcohol) AND abuse", "etoh OR alcohol abuse"),
        ("pain AND NOT (chest OR back)", "pain -chest -back"),
        ("pain -(chest OR back)", "pain -chest -back"),
        ('"heart fail*"', '"heart fail"*'),
    ],
)
def test_equivalent_queries_parse_to_equal_values(text, equivalent):
    assert parse_query(text) == parse_query(equivalent)
