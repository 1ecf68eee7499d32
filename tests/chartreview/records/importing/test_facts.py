"""Importing codes, results and medications."""

from chartreview.records.models import Fact
from tests.support.records import import_records_csv

CODES_HEADER = ["encounter_id", "code"]


def test_importing_a_file_twice_adds_nothing(roster_operator):
    import_records_csv(roster_operator, "codes", CODES_HEADER, ["e0", "F11.20"])
    job = import_records_csv(roster_operator, "codes", CODES_HEADER, ["e0", "F11.20"])
    assert job.report[0] == "Added 0 codes."
    assert Fact.objects.count() == 1


def test_rows_of_unknown_encounters_are_skipped_and_reported(roster_operator):
    rows = [["e0", "F11.20"], ["unknown", "I10"], ["NULL", "I10"]]
    job = import_records_csv(roster_operator, "codes", CODES_HEADER, *rows)
    assert job.report[1].endswith("2 rows (rows 3, 4).")
    assert Fact.objects.count() == 1


def test_results_are_parsed_by_whole_words_and_without_comparison_signs(roster_operator):
    rows = [["e0", "a", "Possible interference"], ["e0", "b", "POS."], ["e0", "c", ">14"], ["e0", "d", "Normal"]]
    import_records_csv(roster_operator, "results", ["encounter_id", "test", "result"], *rows)
    facts = Fact.objects.order_by("name").values_list("positive", "number")
    assert list(facts) == [(None, None), (True, None), (None, 14), (None, None)]
