"""Serialization of tables to CSV, XLSX and JSON Lines."""

import io
import json
import tracemalloc
from datetime import date

import openpyxl
import pytest

from chartreview.lib.exceptions import UserError
from chartreview.lib.tabular import xlsx_files
from chartreview.lib.tabular.formats import TABLE_FORMATS, serialize_table

HEADER = list("abcdef")
ROW = [True, None, -0.5, float("nan"), date(2020, 1, 2), "café 🙂"]
CONVERTED_ROW = (1, None, -0.5, None, "2020-01-02", "café 🙂")
MISINTERPRETABLE_TEXTS = ["=1+1", "+1", "-1+1", "@SUM(A1)", "{=1+1}", "<r><t>x</t></r>", "https://example.org", "007"]


def serialize_to_bytes(header, rows, format_name):
    return b"".join(serialize_table(header, rows, format_name))


def build_workbook(header, rows):
    return openpyxl.load_workbook(io.BytesIO(serialize_to_bytes(header, rows, "xlsx")))


def test_csv_contains_the_converted_values():
    assert serialize_to_bytes(HEADER, [ROW], "csv").decode() == "a,b,c,d,e,f\r\n1,,-0.5,,2020-01-02,café 🙂\r\n"


def test_json_lines_contains_the_converted_values():
    assert json.loads(serialize_to_bytes(HEADER, [ROW], "jsonl")) == dict(zip(HEADER, CONVERTED_ROW, strict=True))


def test_xlsx_contains_the_converted_values():
    assert list(build_workbook(HEADER, [ROW]).active.values) == [tuple(HEADER), CONVERTED_ROW]


def test_csv_escapes_formulas_in_cells_and_in_the_header():
    assert serialize_to_bytes(["=a"], [["@b"], [-1]], "csv") == b"'=a\r\n'@b\r\n-1\r\n"


def test_xlsx_stores_text_exactly_and_never_as_a_formula_or_link():
    expected_cells = [(text, "s", None) for text in MISINTERPRETABLE_TEXTS]
    for row in build_workbook(MISINTERPRETABLE_TEXTS, [MISINTERPRETABLE_TEXTS]).active.rows:
        assert [(cell.value, cell.data_type, cell.hyperlink) for cell in row] == expected_cells


@pytest.mark.parametrize("text", ["x" * 32_768, "🙂" * 16_384], ids=["letters", "emoji"])
def test_xlsx_moves_text_that_is_too_long_for_a_cell_to_another_sheet(text):
    workbook = build_workbook(["fits", "long"], [["x" * 32_767, text]])
    assert workbook["Table"]["A2"].value == "x" * 32_767
    assert workbook["Table"]["B2"].value.startswith("[Too long for one cell.")
    _header, *parts = workbook["Long cells"].values
    assert {part[:2] for part in parts} == {("Table", "B2")}
    assert "".join(part[3] for part in parts) == text


def test_xlsx_continues_on_a_new_sheet_at_the_row_limit(monkeypatch):
    monkeypatch.setattr(xlsx_files, "MAX_ROWS", 3)
    workbook = build_workbook(["n"], [[1], [2], [3], [4]])
    values_by_sheet = {sheet.title: list(sheet.values) for sheet in workbook}
    assert values_by_sheet == {"Table": [("n",), (1,), (2,)], "Table 2": [("n",), (3,), (4,)]}


def test_xlsx_rejects_too_many_columns_before_streaming_starts():
    with pytest.raises(UserError, match="16,384 columns"):
        serialize_table(["n"] * 16_385, [], "xlsx")


@pytest.mark.slow
@pytest.mark.parametrize("format_name", TABLE_FORMATS)
def test_peak_memory_is_far_below_the_size_of_the_table(format_name):
    rows = ([f"{number:>20000}"] for number in range(2000))  # 40 MB
    tracemalloc.start()
    for _ in serialize_table(["text"], rows, format_name):
        pass
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 15_000_000
