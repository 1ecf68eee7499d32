"""Detecting headings and tables in a note."""

from chartreview.notes.layout import find_headings, find_table_lines


def test_headings_are_found_and_other_colons_are_ignored():
    text = "Past Medical History:\nAge: 70\nEXAMEN FÍSICO: normal.,PLAN: , rest. She said: no"
    headings = [text[start:end] for start, end in find_headings(text)]
    assert headings == ["Past Medical History:", "EXAMEN FÍSICO:", "PLAN:"]


def test_only_lines_with_columns_are_table_lines():
    text = "Well.  Went home.\nNa    140\nK\t4.1"
    assert [text[start:end] for start, end in find_table_lines(text)] == ["Na    140", "K\t4.1"]
