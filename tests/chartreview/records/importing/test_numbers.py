"""Parsing laboratory numbers with either decimal separator."""

import pytest

from chartreview.records.importing.numbers import parse_number
from chartreview.records.models import Fact
from tests.support.records import import_records_csv


def import_results(operator, *results):
    """Import `results`, and return the job's report and the stored number of each of `results`."""
    import_records_csv(operator, "encounters", ["encounter_id", "patient_id"], ["e", "p"])
    rows = (["e", index, result] for index, result in enumerate(results))
    job = import_records_csv(operator, "results", ["encounter_id", "test", "result"], *rows)
    return job.report, list(Fact.objects.order_by("name").values_list("number", flat=True))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,25", 0.25),
        ("0,250", 0.25),
        ("1.020", 1.02),
        ("1,250.5", 1250.5),
        ("1.250,5", 1250.5),
        ("1,250,000", 1_250_000),
        ("12\N{NARROW NO-BREAK SPACE}000", 12_000),
        ("\N{MINUS SIGN}2.5", -2.5),
        ("\N{FULLWIDTH DIGIT ONE}\N{FULLWIDTH FULL STOP}\N{FULLWIDTH DIGIT FIVE}", 1.5),
        ("1,234", None),
        ("10\N{SUPERSCRIPT FIVE}", None),
        ("1.2.3", None),
        ("inf", None),
    ],
)
def test_a_number_is_parsed_in_each_common_format(text, expected):
    assert parse_number(text) == expected


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        (["12,000", "2.5"], [12_000, 2.5]),
        (["1,020", "2,5"], [1.02, 2.5]),
        (["12.000", "2,5"], [None, 2.5]),
        (["12,000", "2,5", "2.5"], [None, 2.5, 2.5]),
    ],
)
def test_the_rest_of_the_file_decides_an_ambiguous_separator(operator, results, expected):
    assert import_results(operator, *results)[1] == expected


def test_a_numeric_result_that_cannot_be_read_is_reported_by_its_row(operator):
    report, numbers = import_results(operator, "1,234", "negative", "(2.5)", "2+", "7")
    assert numbers == [None, None, None, None, 7]
    assert report[1] == "Imported with no number, because it is ambiguous or unreadable: 2 rows (rows 2, 4)."
