"""Importing a roster of encounters."""

import pytest

from chartreview.records.models import Encounter, RosterEntry
from tests.support.records import import_records_csv

HEADER = ["HADM_ID", "SUBJECT_ID", "ADMITTIME", "age", "gender"]


@pytest.mark.parametrize(
    ("invalid_row", "message"),
    [
        (["e0", "z", "", "", ""], "another patient"),
        (["e9", "z", "03/04/2020", "", ""], "swapped"),
        (["e9", "z", "", "old", ""], "Row 3: its age"),
    ],
)
def test_a_roster_with_an_invalid_row_adds_nothing(roster_operator, invalid_row, message):
    job = import_records_csv(roster_operator, "encounters", HEADER, ["new", "n", "", "", ""], invalid_row)
    assert message in job.error
    assert Encounter.objects.count() == 9


def test_a_second_roster_updates_only_the_details_that_it_has_columns_for(roster_operator):
    rows = [["e0", "a", "M"], ["e9", "z", "NULL"]]
    job = import_records_csv(roster_operator, "encounters", ["hadm_id", "subject_id", "sex"], *rows)
    encounters = Encounter.objects.filter(external_id__in=["e0", "e9"]).order_by("external_id")
    assert list(encounters.values_list("admitted_at__year", "age", "sex")) == [(2020, 30, "male"), (None, None, "")]
    assert job.report[0] == "Added 1 encounter."


def test_a_roster_entry_is_written_with_the_stored_keys(operator):
    import_records_csv(operator, "encounters", HEADER, ["e0", "a", "2020-01-01 08:00", "30", "F"])
    assert RosterEntry.objects.get().details == {
        "admitted_at": "2020-01-01T08:00:00+00:00",
        "admitted_utc_offset": None,
        "age": 30,
        "sex": "female",
    }


def import_encounter(operator, **cells):
    header = ["encounter_id", "patient_id", *cells]
    return import_records_csv(operator, "encounters", header, ["e1", "p1", *cells.values()])


def test_the_age_at_admission_follows_from_the_anchor_age_and_year(operator):
    import_encounter(operator, admittime="2183-05-02 08:00", anchor_age=52, anchor_year=2180)
    assert Encounter.objects.get().age == 55


def test_an_anchor_age_without_its_year_is_rejected(operator):
    assert (
        "also needs the columns anchor_year" in import_encounter(operator, admittime="2183-05-02", anchor_age=52).error
    )


def test_the_columns_of_an_epic_extract_are_recognised(operator):
    import_encounter(operator, HOSP_ADMSN_TIME="2023-06-07 22:15", AGE_YEARS="> 89", SEX_C_NAME="Male")
    encounter = Encounter.objects.get()
    assert (encounter.admitted_at.hour, encounter.age, encounter.sex) == (22, 90, "male")


def test_missing_value_codes_are_neither_an_age_nor_a_sex(operator):
    import_encounter(operator, admitted_at=".", age="#N/A", sex="UNK")
    assert list(Encounter.objects.values_list("admitted_at", "age", "sex")) == [(None, None, "")]


def test_the_report_names_the_columns_that_are_not_read(operator):
    report = import_encounter(operator, age=40, Ward="East", dischtime="2024-01-02").report
    assert "Columns that are not read: Ward, dischtime." in report


def test_an_admission_keeps_its_local_time_and_offset(operator):
    import_encounter(operator, admitted_at="2024-03-01T23:30:00-05:00")
    assert Encounter.objects.get().local_admission_time.isoformat() == "2024-03-01T23:30:00-05:00"
