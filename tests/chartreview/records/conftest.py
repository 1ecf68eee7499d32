"""A small study with a roster of encounters."""

import pytest

from chartreview.notes.actions import set_chart_unit
from tests.support.files import build_csv
from tests.support.records import import_records_csv
from tests.support.studies import import_notes_csv

ROSTER = [
    ["e0", "a", "2020-01-01", 30, "F"],
    ["e1", "a", "2020-06-01", 31, "M"],
    ["e2", "a", "2020-12-31", 32, "F"],
    ["e3", "b", "2020-01-01", 33, "M"],
    ["e4", "b", "2020-06-01", 34, "F"],
    ["e5", "b", "2021-01-02", 35, "M"],
    ["e6", "c", "2020-01-01", 36, "F"],
    ["e7", "d", "2020-01-01", 37, "M"],
    ["e8", "e", "2020-01-01", 38, "F"],
]


@pytest.fixture
def roster_operator(operator):
    """The operator of a study with the encounters of `ROSTER`. Each is a chart of one note, except e8."""
    set_chart_unit(actor=operator, unit="encounter")
    note_rows = [[number, *row[:2], "x"] for number, row in enumerate(ROSTER[:-1])]
    import_notes_csv(operator, build_csv(["note_id", "encounter_id", "patient_id", "text"], *note_rows))
    import_records_csv(operator, "encounters", ["HADM_ID", "SUBJECT_ID", "ADMITTIME", "age", "gender"], *ROSTER)
    return operator
