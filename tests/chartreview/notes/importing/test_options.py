"""The stored form of the options of an import of notes."""

from chartreview.notes.importing.options import NoteImportOptions

OPTIONS = NoteImportOptions({"Body": "text"}, ["ECG"], "day-first", "space")
STORED_OPTIONS = {"columns": {"Body": "text"}, "note_types": ["ECG"], "date_order": "day-first", "join_lines": "space"}


def test_options_are_written_with_the_stored_keys():
    assert OPTIONS.to_json() == STORED_OPTIONS


def test_options_are_read_from_the_stored_keys():
    assert NoteImportOptions.from_json(STORED_OPTIONS) == OPTIONS


def test_missing_keys_give_the_default_options():
    assert NoteImportOptions.from_json({}) == NoteImportOptions()
