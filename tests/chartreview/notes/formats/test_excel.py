"""Reading Excel workbooks."""

import io

import openpyxl
import pytest

from tests.chartreview.notes.formats.helpers import read_file


def build_workbook(**rows_by_sheet_state):
    workbook = openpyxl.Workbook()
    for state, rows in rows_by_sheet_state.items():
        sheet = workbook.create_sheet()
        sheet.sheet_state = state
        for row in rows:
            sheet.append(row)
    output = io.BytesIO()
    workbook.save(output)
    return output.getvalue()


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_visible_sheet_is_preferred(state):
    sheets = {state: [["note_id", "patient_id", "gout"], [1, 1, "yes"]], "visible": [["note_id", "gout"], [1, "no"]]}
    assert read_file(build_workbook(**sheets)).get_column("gout") == ["no"]


@pytest.mark.parametrize("error", ["#N/A", "#REF!", "#VALUE!"])
def test_an_error_cell_is_empty(error):
    assert read_file(build_workbook(visible=[["note_id", "patient_id"], [1, error]])).get_column("patient_id") == [""]


def test_a_cell_at_the_length_limit_is_reported():
    result = read_file(build_workbook(visible=[["note_id", "text"], [1, "x" * 32_766], [2, "x" * 32_767]]))
    assert len(result.rows) == 2
    assert list(result.skipped) == [3]
    assert "32,767" in result.skipped[3]
