"""Reading a delimited file as a table."""

import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chartreview.lib.exceptions import UserError
from chartreview.lib.tabular.csv_files import escape_formula, unescape_formula
from chartreview.notes.formats.decoding import BLOCK_SIZE
from chartreview.notes.tables import Table

ROWS = [["007", 'Señor Müller’s café; 5 °C, "stable"\nsecond line'], ["8", "plain"]]


def build_file(rows=ROWS, *, header=("note_id", "text"), title="", encoding="utf-8", **dialect):
    output = io.StringIO()
    csv.writer(output, **dialect).writerows([header, *rows])
    return (title + output.getvalue()).encode(encoding)


def read_notes(data):
    table = Table(io.BytesIO(data))
    id_column = table.require_column("note_id")
    text_column = table.require_column("text")
    return [[row.require_identifier(id_column, "note_id"), row.cells[text_column]] for row in table]


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(build_file(), id="plain"),
        pytest.param(gzip.compress(build_file(), mtime=0), id="gzip"),
        pytest.param(build_file(delimiter=";"), id="semicolons"),
        pytest.param(build_file(delimiter="\t", encoding="utf-16"), id="utf-16 tabs"),
        pytest.param(build_file(encoding="utf-8-sig", quoting=csv.QUOTE_ALL), id="byte order mark"),
        pytest.param(build_file(encoding="cp1252"), id="cp1252"),
        pytest.param(build_file().replace(b"\r\n", b"\r"), id="carriage returns"),
        pytest.param(build_file(header=(" Note ID ", "TEXT")), id="header spelling"),
        pytest.param(build_file(title="Export of notes, 2024\n\n"), id="title"),
        pytest.param(build_file([[], ROWS[0], ["", ""], ["8.0", "plain", ""]]), id="spreadsheet artefacts"),
    ],
)
def test_every_variant_of_a_file_gives_the_same_rows(data):
    assert read_notes(data) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_the_encoding_is_detected_when_the_first_block_is_ascii(encoding):
    rows = [["1", "x" * BLOCK_SIZE], *ROWS]
    assert read_notes(build_file(rows, encoding=encoding)) == rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        pytest.param(b"", "empty", id="empty"),
        pytest.param(b"a,b\n1,2\n", "needs a column named note_id", id="no id column"),
        pytest.param(b"note_id,patient_id\n1,2\n", "needs a column named text", id="no text column"),
        pytest.param(b"note_id,text,Text\n1,a,b\n", "Two columns", id="repeated column"),
        pytest.param(b'note_id,text\n1,fine\n2,"never closed\n3,x\n', "Row 3: a double quote", id="unclosed quote"),
        pytest.param(b"note_id,text\n1,fever, cough\n", "Row 2: it has 3 cells", id="extra cell"),
        pytest.param(gzip.compress(build_file(), mtime=0)[:-9], "cut short", id="truncated gzip"),
    ],
)
def test_a_malformed_file_is_rejected_with_the_cause(data, message):
    with pytest.raises(UserError, match=message):
        read_notes(data)


@pytest.mark.parametrize("character_count", [11_000_000, 30_000_000])
def test_an_oversized_multi_line_cell_is_rejected(character_count):
    line = b"word " * 19 + b"word\n"
    with pytest.raises(UserError, match="Row 2: a cell is longer"):
        read_notes(b'note_id,text\n1,"' + line * (character_count // len(line)) + b'"\n')


def test_an_oversized_row_of_many_multi_line_cells_is_rejected(monkeypatch):
    monkeypatch.setattr("chartreview.notes.formats.delimited.MAX_ROW_LENGTH", 2 * BLOCK_SIZE)
    with pytest.raises(UserError, match="Row 2: a cell is longer"):
        read_notes(b"note_id,text\n1" + b',"a\nb"' * BLOCK_SIZE)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r\0")), min_size=1, max_size=4))
def test_any_text_survives_export_and_import(texts):
    rows = [[str(number), text] for number, text in enumerate(texts)]
    escaped_rows = [list(map(escape_formula, row)) for row in rows]
    assert read_notes(build_file(escaped_rows)) == rows


@settings(derandomize=True)
@given(st.text("'=+-@\t a1"))
def test_an_escaped_cell_is_not_a_formula_and_is_unescaped_to_itself(cell):
    assert not escape_formula(cell).startswith(tuple("=+-@\t"))
    assert unescape_formula(escape_formula(cell)) == cell
