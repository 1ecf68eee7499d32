"""The times and ids of notes in exports."""

from phenotyping.exports.registry import EXPORTS
from tests.support.files import build_csv
from tests.support.studies import export_rows, import_notes_csv


def test_the_dataset_gives_each_local_time_in_one_format(operator):
    times = ["2022-05-03", "2022-05-03T22:10:00", "2022-05-03T22:10:00-07:00"]
    import_notes_csv(operator, build_csv(["date", "text"], *([time, "Seen."] for time in times)))
    expected = ["2022-05-03T00:00:00+00:00", "2022-05-03T22:10:00+00:00", "2022-05-03T22:10:00-07:00"]
    assert [row["first_note_at"] for row in export_rows(operator, "dataset")] == expected


def test_note_nlp_warns_only_of_note_ids_that_omop_cannot_hold(operator):
    list_warnings = EXPORTS["note_nlp"].list_warnings
    import_notes_csv(operator, build_csv(["note_id", "text"], [2**31 - 1, "One"]))
    assert list_warnings(operator.study) == []
    import_notes_csv(operator, build_csv(["note_id", "text"], [2**31, "Two"], ["77-RR-4", "Three"]))
    assert "the study has 2 other ids" in list_warnings(operator.study)[0]
