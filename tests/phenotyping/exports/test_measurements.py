"""The table of measurements."""

from tests.support.files import build_csv
from tests.support.studies import export_rows, import_notes_csv

TEXT = "🙂 Seen on 3/4/2020. LVEF of 20-25%.\nTroponin <0,04 ng/mL.\nHer mother has a BMI of 41."


def test_each_measurement_is_exported_with_its_offsets_in_code_points(operator):
    import_notes_csv(operator, build_csv(["note_id", "patient_id", "text"], ["n1", "p1", TEXT], ["n2", "p2", "Well."]))
    rows = export_rows(operator, "measurements")
    assert [TEXT[int(row["start"]) : int(row["end"])] for row in rows] == [
        "LVEF of 20-25%",
        "Troponin <0,04 ng/mL",
        "BMI of 41",
    ]
    assert [(row["name"], float(row["value"]), row["unit"], row["comparator"], row["family"]) for row in rows] == [
        ("LVEF", 22.5, "%", "", "0"),
        ("Troponin", 0.04, "ng/mL", "<", "0"),
        ("BMI", 41, "", "", "1"),
    ]
    assert operator.study.events.filter(action="notes.read").count() == 1
