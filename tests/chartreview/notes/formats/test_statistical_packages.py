"""Reading the data files of SAS, Stata and SPSS."""

import gzip
import io
from datetime import date

import pandas
import pyreadstat
import pytest

from chartreview.lib.exceptions import UserError
from chartreview.notes.formats import statistical_packages
from tests.chartreview.notes.formats.helpers import read_file

COLUMNS = {"id": [1, 2, 3], "day": [date(2022, 5, 8)] * 3, "kg": [70.5, None, 80], "text": ["A", "B", "C"]}
EXPECTED_ROWS = [["1", "2022-05-08", "70.5", "A"], ["2", "2022-05-08", "", "B"], ["3", "2022-05-08", "80", "C"]]


@pytest.fixture
def build_file(tmp_path):
    def build(suffix, columns=COLUMNS, **options):
        path = tmp_path / "table"
        getattr(pyreadstat, f"write_{suffix}")(pandas.DataFrame(columns), path, **options)
        return path.read_bytes()

    return build


@pytest.mark.parametrize("batch_rows", [1, 2, 3, 100])
@pytest.mark.parametrize(
    ("suffix", "options"),
    [("dta", {}), ("dta", {"version": 10}), ("sav", {}), ("sav", {"compress": True}), ("por", {}), ("xport", {})],
)
def test_every_package_gives_the_same_rows(build_file, monkeypatch, suffix, options, batch_rows):
    monkeypatch.setattr(statistical_packages, "FIRST_BATCH_ROWS", batch_rows)
    result = read_file(gzip.compress(build_file(suffix, **options)))
    assert [list(row.values()) for row in result.rows] == EXPECTED_ROWS


def test_a_value_is_its_label_and_a_declared_missing_value_is_empty(build_file):
    labels = {"answer": {1: "Yes", 2: "No", 9: "Unknown"}}
    data = build_file(
        "sav", {"id": [1, 2, 3], "answer": [1, 2, 9]}, variable_value_labels=labels, missing_ranges={"answer": [9]}
    )
    assert read_file(data).get_column("answer") == ["Yes", "No", ""]


def test_a_single_precision_number_has_no_spurious_digits():
    table = pandas.DataFrame({"id": [1], "kg": pandas.array([70.1], "float32")})
    for write in (table.to_stata, table.to_parquet):
        output = io.BytesIO()
        write(output)
        assert read_file(output.getvalue()).get_column("kg") == ["70.1"]


def test_a_batch_is_limited_by_the_longest_stata_string(build_file, monkeypatch):
    texts = ["Café " * 2000 + str(number) for number in range(5)]
    data = build_file("dta", {"text": texts})
    read_dta = pyreadstat.read_dta
    row_limits = []

    def record_row_limit(*arguments, **options):
        row_limits.append(options.get("row_limit", 0))
        return read_dta(*arguments, **options)

    monkeypatch.setattr(pyreadstat, "read_dta", record_row_limit)
    monkeypatch.setattr(statistical_packages, "MAX_BATCH_BYTES", 30_000)
    assert read_file(data).get_column("text") == texts
    assert max(row_limits) == 2


@pytest.mark.parametrize(("suffix", "name"), [("dta", "Stata"), ("sav", "SPSS")])
def test_a_truncated_file_is_rejected(build_file, suffix, name):
    data = build_file(suffix, {"text": ["Well."] * 1000})
    with pytest.raises(UserError, match=f"The {name} file is damaged"):
        read_file(data[: len(data) // 2])
