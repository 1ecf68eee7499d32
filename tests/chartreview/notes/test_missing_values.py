"""The cell values that stand for a missing value."""

import pytest

from chartreview.lib.exceptions import UserError
from chartreview.notes.missing_values import is_missing, is_missing_or_unknown
from chartreview.notes.tables import TableRow


@pytest.mark.parametrize("value", ["", " . ", ".a", "#N/A", "#REF!", "NULL", "null", "\\N", "NA", "NaN", "<NA>"])
def test_a_marker_that_software_writes_is_missing(value):
    assert is_missing(value)
    assert TableRow(2, [value]).get_value(0) == ""


@pytest.mark.parametrize("value", ["Na", "None", "NP", "0", ".5", "no"])
def test_a_word_or_a_number_is_a_value(value):
    assert TableRow(2, [value]).get_value(0) == value


@pytest.mark.parametrize("value", ["UNK", "nask", "N/A", "Not asked (NASK)", "."])
def test_a_missing_code_is_not_an_answer(value):
    assert is_missing_or_unknown(value)


@pytest.mark.parametrize("value", ["0", "no", "Heart failure (CHF)"])
def test_an_answer_is_not_a_missing_code(value):
    assert not is_missing_or_unknown(value)


@pytest.mark.parametrize("value", [".", "#N/A", "null", "UNK", "None", "Unknown", "n/a"])
def test_a_missing_value_is_rejected_as_an_id_with_its_row_and_column(value):
    row = TableRow(7, [value], ["MRN"])
    with pytest.raises(UserError, match=r"Row 7: patient_id \(the column “MRN”\) is empty"):
        row.require_identifier(0, "patient_id")
