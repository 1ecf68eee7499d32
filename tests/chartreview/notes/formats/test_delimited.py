"""Reading delimited files, as spreadsheets and database clients write them."""

import csv
import io
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartreview.notes.formats.csv_rows import parse_rows
from tests.chartreview.notes.formats.helpers import read_file


def collect_rows(rows):
    """Return the rows before any `csv.Error`, followed by its message."""
    collected = []
    try:
        collected.extend(rows)
    except csv.Error as error:
        collected.append(str(error))
    return collected


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(['"', '""', ",", "\n", "a", 'a,"b\n"\n', '"a""",\n'])).map("".join), st.integers(1, 9))
def test_matched_rows_equal_those_of_the_csv_module(text, block_size):
    blocks = [text[start : start + block_size] for start in range(0, len(text), block_size)]
    with patch.multiple("chartreview.notes.formats.csv_rows", MIN_MEAN_CELL_LENGTH=0, BLOCK_SIZE=block_size):
        rows = collect_rows(parse_rows(blocks, ",", 2))
    assert rows == collect_rows(csv.reader(io.StringIO(text), strict=True))


@pytest.mark.parametrize("separator", ["\t", "|"])
@pytest.mark.parametrize(
    "texts",
    [
        ['"Better" today.', "Well."],
        ['"Never closed', "Well."],
        ['"Opens here', "Well.", "Height 6'1\""],
        [*["Well."] * 30, '"Late" quote', '"Whole cell"'],
    ],
)
def test_quotes_are_text_in_an_unquoted_file(texts, separator):
    lines = [f"note_id{separator}text", *(f"{number}{separator}{text}" for number, text in enumerate(texts))]
    assert read_file("\n".join(lines)).get_column("text") == texts


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("text", ['"Better" today', "Two\nlines", "Labs\nSodium\t140", "A\tB", "Literal \\n\nand real"])
def test_a_quoted_tsv_file_is_unquoted(text, quoting):
    output = io.StringIO()
    csv.writer(output, delimiter="\t", quoting=quoting).writerows([["note_id", "text"], [1, text], [2, "Well."]])
    assert read_file(output.getvalue()).get_column("text") == [text, "Well."]


@pytest.mark.parametrize(
    "export",
    [
        "note_id,text\n-------,----\n1,Well.\n22,Ill.\n\n(2 rows affected)\n",
        "note_id|text  \n-------|------\n      1|Well. \n     22|Ill.  \n\n(2 row(s) affected)\n",
        " note_id | text  \n---------+-------\n       1 | Well.\n      22 | Ill.\n(2 rows)\n",
        "note_id\ttext\n1\tWell.\n22\tIll.\n\\.\n",
    ],
    ids=["sqlcmd", "padded sqlcmd", "psql", "COPY"],
)
def test_the_rule_and_the_trailer_of_a_database_client_are_not_rows(export):
    assert [list(row.values()) for row in read_file(export).rows] == [["1", "Well."], ["22", "Ill."]]


def test_the_escapes_of_postgresql_are_decoded():
    result = read_file("note_id\ttext\n1\tOne\\r\\nTwo\\tC:\\\\notes\n2\t\\N\n")
    assert result.get_column("text") == ["One\nTwo\tC:\\notes", "\\N"]
    assert "PostgreSQL" in result.remarks[0]


@pytest.mark.parametrize("text", ["See D:\\notes\\today", "Left\\nasal and\\or oral"])
def test_a_backslash_that_may_not_be_an_escape_is_kept_and_reported(text):
    result = read_file(f"note_id\ttext\n1\t{text}\n")
    assert result.get_column("text") == [text]
    assert "literal \\n" in result.skipped[2]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf16_without_a_byte_order_mark_is_read(encoding):
    assert read_file("note_id,text\n1,Café\n".encode(encoding)).texts_by_id == {"1": "Café"}


def test_a_space_after_every_separator_is_not_part_of_a_cell():
    result = read_file('note_id, text\n1, Well.\n2, " Cough, mild."\n')
    assert [list(row.values()) for row in result.rows] == [["1", "Well."], ["2", " Cough, mild."]]
