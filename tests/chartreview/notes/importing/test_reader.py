"""What the rows of a file of notes mean."""

import io

import pytest

from chartreview.lib.exceptions import UserError
from chartreview.notes.importing.options import NoteImportOptions
from chartreview.notes.importing.reader import NoteReader
from chartreview.notes.tables import Table
from tests.support.files import build_csv

LINE_HEADER = ["note_id", "line", "note_text"]


def read_notes(header, *rows, **options):
    """Return the notes, and the sentences of the report."""
    import_options = NoteImportOptions(**options)
    table = Table(io.BytesIO(build_csv(header, *rows)), import_options.columns)
    reader = NoteReader(table, "note", import_options)
    notes = list(filter(None, map(reader.parse_note, reader.iterate_rows(lambda: None))))
    return notes, [*table.skipped.report, *reader.list_remarks()]


def read_texts(header, *rows, **options):
    notes, _ = read_notes(header, *rows, **options)
    return [note.text for note in notes]


@pytest.mark.parametrize(
    ("column", "valid", "withdrawn", "reason"),
    [
        ("NOTE_STATUS_C_NAME", "Addendum", "DELETED", "deleted"),
        ("NOTE_STATUS_C", "2", "4", "deleted"),
        ("DELETE_INSTANT_DTTM", "NULL", "2022-01-05 08:00", "deleted"),
        ("DELETE_INSTANT_DTTM", "1900-01-01 00:00:00.000", "2022-01-05 08:00", "deleted"),
        ("is_deleted", "N", "Y", "deleted"),
        ("status", "4", "entered-in-error", "marked as an error"),
        ("doc_status", "final", "Superseded", "superseded"),
        ("ISERROR", ".", "1", "marked as an error"),
    ],
)
def test_a_withdrawn_note_is_skipped_and_reported(column, valid, withdrawn, reason):
    notes, report = read_notes(["note_id", column, "text"], [1, valid, "kept"], [2, withdrawn, "withdrawn"])
    assert [note.text for note in notes] == ["kept"]
    assert report[0] == f"Skipped for being {reason}: 1 row (row 3)."


def test_a_note_whose_latest_version_is_deleted_does_not_revert_to_an_earlier_one():
    header = ["note_id", "contact_num", "line", "note_status_c_name", "note_text"]
    assert read_texts(header, [1, 1, 1, "Signed", "first"], [1, 2, 1, "Deleted", "second"]) == []


def test_a_status_is_also_an_attribute():
    [note], _ = read_notes(["note_status", "text"], ["Unsigned", "draft"])
    assert note.attributes == {"note_status": "Unsigned"}


@pytest.mark.parametrize("marker", ["NULL", ".", "#N/A", "\\N"])
def test_a_missing_line_is_empty(marker):
    rows = [1, 1, "Seen today"], [1, 2, marker], [1, 3, "Well"], [2, marker, marker]
    assert read_texts(LINE_HEADER, *rows) == ["Seen today\n\nWell"]


def test_a_full_stop_that_is_the_last_chunk_is_text():
    chunks = ["Reviewed the longstanding hypo", "thyroidism and renewed the lot", "."]
    assert read_texts(LINE_HEADER, *([1, *line] for line in enumerate(chunks, 1))) == ["".join(chunks)]


@pytest.mark.parametrize("marker", ["null", ".", "#N/A", "NASK"])
def test_a_missing_value_is_not_a_note(marker):
    assert read_texts(["note_id", "text"], [1, marker]) == []


def test_the_report_names_each_way_of_joining_without_quoting_a_note():
    chunks = ["Reviewed the longstanding hypo", "thyroidism and renewed her pre", "scription."]
    rows = [*([1, *line] for line in enumerate(chunks, 1)), [2, 1, "Called"], [2, 2, "No answer"]]
    _, report = read_notes(LINE_HEADER, *rows)
    assert report[:2] == [
        "Joined with nothing between the lines, because they are fixed-size chunks: 1 note (starting in row 2).",
        "Joined with a line break between the lines: 1 note (starting in row 5).",
    ]


def test_the_option_overrides_the_inferred_separator():
    assert read_texts(LINE_HEADER, [1, 1, "sec"], [1, 2, "ond"], join_lines="nothing") == ["second"]


def test_lines_of_one_note_id_with_two_patients_are_rejected():
    with pytest.raises(UserError, match="Row 3: row 2 has the same note id, but another patient"):
        read_texts([*LINE_HEADER, "pat_id"], [1, 1, "One", "a"], [1, 2, "Two", "b"])


def test_several_text_columns_become_sections_and_a_missing_one_is_omitted():
    columns = {"plan": "text", "family_history": "text"}
    texts = read_texts(
        ["id", "family_history", "plan"], [1, "None", "<p>Rest</p>"], [2, "NULL", "Ice"], columns=columns
    )
    assert texts == ["FAMILY HISTORY:\nNone\n\nPLAN:\nRest", "PLAN:\nIce"]


def test_numbered_text_columns_are_parts_of_one_text():
    parts = ["Reviewed the longstanding hypo", "thyroidism and renewed her pre", "scription."]
    header = ["body_1", "body_2", "body_3"]
    assert read_texts(header, parts, columns=dict.fromkeys(header, "text")) == ["".join(parts)]


def test_a_second_column_with_a_name_for_text_is_not_added_unasked():
    assert read_texts(["text", "content"], ["plain", "copy"]) == ["plain"]


def test_an_omop_note_has_its_class_as_its_type_and_no_encounter_for_visit_0():
    header = ["note_id", "person_id", "note_title", "note_class_concept_id", "visit_occurrence_id", "note_text"]
    notes, _ = read_notes(header, [1, 1, "Letter", 3001, 0, "One"], [2, 1, "Letter", 0, 8, "Two"])
    assert [(note.note_type, note.encounter_id) for note in notes] == [("3001", ""), ("Letter", "8")]


@pytest.mark.parametrize(("id_name", "date_name"), [("text_id", "text_date"), ("NOTE_ID", "DATE_OF_SERVIC_DTTM")])
def test_the_id_and_date_columns_of_cedars_and_epic_are_recognised(id_name, date_name):
    [note], _ = read_notes([id_name, date_name, "text"], ["a7", "2022-05-03", "Seen"])
    assert (note.note_id, note.written_at.local.day) == ("a7", 3)


def test_a_date_that_contradicts_the_date_order_is_rejected_with_its_row_and_column():
    with pytest.raises(UserError, match="Row 3: the date in the column “Date” cannot be read day first"):
        read_texts(["Date", "text"], ["05/06/2022", "One"], ["05/30/2022", "Two"], date_order="day-first")
