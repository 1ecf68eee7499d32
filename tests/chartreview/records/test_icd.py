"""Rules on codes that mean different things in ICD-9 and ICD-10."""

import pytest

from chartreview.notes.models import Chart
from chartreview.records.criteria import find_matching_charts
from chartreview.records.models import Fact
from tests.support.records import import_records_csv


def find_encounters(operator, *values):
    chart_ids = find_matching_charts(operator.study, [{"test": "code", "values": values}])
    return sorted(Chart.objects.filter(pk__in=chart_ids).values_list("external_id", flat=True))


@pytest.mark.parametrize(("ninth", "tenth"), [("9", "10"), ("ICD9CM", "ICD-10-CM"), ("9.0", "10.0")])
def test_a_rule_distinguishes_the_versions_of_a_code(roster_operator, ninth, tenth):
    rows = [["e0", "V45.81", ninth], ["e1", "V45.5XXA", tenth]]
    import_records_csv(roster_operator, "codes", ["hadm_id", "icd_code", "icd_version"], *rows)
    assert find_encounters(roster_operator, "ICD9:V45") == ["e0"]
    assert find_encounters(roster_operator, "icd-10: V45") == ["e1"]
    assert find_encounters(roster_operator, "ICD-10 V45") == ["e1"]
    assert find_encounters(roster_operator, "V45") == ["e0", "e1"]


def test_the_name_of_the_code_column_gives_the_version(roster_operator):
    import_records_csv(roster_operator, "codes", ["hadm_id", "ICD9_CODE"], ["e0", "E8500"])
    assert find_encounters(roster_operator, "ICD10:E85") == []


def test_a_code_of_unknown_version_matches_until_an_import_gives_its_version(roster_operator):
    import_records_csv(roster_operator, "codes", ["hadm_id", "code"], ["e0", "E85.0"])
    assert find_encounters(roster_operator, "ICD9:E850") == ["e0"]
    import_records_csv(roster_operator, "codes", ["hadm_id", "code", "icd_version"], ["e0", "E85.0", 10])
    assert find_encounters(roster_operator, "ICD9:E850") == []


def test_a_missing_value_is_not_a_code(roster_operator):
    rows = [["e0", "NULL"], ["e0", "NA"], ["e0", "UNK"], ["e0", "N/A"], ["e1", "I10"]]
    import_records_csv(roster_operator, "codes", ["hadm_id", "code"], *rows)
    assert list(Fact.objects.values_list("name", flat=True)) == ["i10"]


def test_a_name_with_a_combining_accent_is_stored_composed(roster_operator):
    import_records_csv(roster_operator, "medications", ["hadm_id", "drug"], ["e0", "Code\N{COMBINING ACUTE ACCENT}ine"])
    assert Fact.objects.get().name == "cod\N{LATIN SMALL LETTER E WITH ACUTE}ine"


@pytest.mark.parametrize("result", ["Not done", "no specimen", "NOT PERFORMED", "N/A"])
def test_a_test_without_a_result_is_not_negative(roster_operator, result):
    import_records_csv(roster_operator, "results", ["hadm_id", "test", "result"], ["e0", "opiates", result])
    assert Fact.objects.get().positive is None
