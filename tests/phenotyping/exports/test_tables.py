"""The exported tables and their formats."""

import io
import json
from pathlib import Path

import openpyxl
import pytest

from annotations.phenotype_management.actions import create_phenotype
from chartreview.lib.tabular.formats import TABLE_FORMATS
from chartreview.notes.models import Note
from chartreview.studies.actions import get_or_create_study_operator
from phenotyping.exports.actions import export_table
from phenotyping.exports.registry import EXPORTS
from tests.support.files import build_csv
from tests.support.records import import_records_csv
from tests.support.studies import export_rows, import_labels_csv, import_notes_csv

MANUAL_PATH = Path(__file__).parents[3] / "docs/exports.md"


def export_bytes(actor, table, format_name="csv"):
    return b"".join(export_table(actor, table, format_name))


def download_jsonl_labels(page_client):
    content = page_client.post_page("api-exports-download", "labels", format="jsonl").getvalue()
    return [json.loads(line) for line in content.splitlines()]


def download_xlsx_labels(page_client):
    workbook = openpyxl.load_workbook(io.BytesIO(page_client.get_page("export", "labels", format="xlsx").getvalue()))
    header, *rows = workbook.active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


def test_a_table_has_the_same_rows_in_every_format(labelled_operator, page_client):
    records = download_jsonl_labels(page_client)
    assert len(records) == 120
    assert download_xlsx_labels(page_client) == records
    for row, record in zip(export_rows(labelled_operator, "labels"), records, strict=True):
        assert row == {column: str(value) for column, value in record.items()}


def test_each_export_is_audited_with_its_channel_and_format(operator, page_client):
    download_jsonl_labels(page_client)
    download_xlsx_labels(page_client)
    export_rows(operator, "labels")
    events = operator.study.events.filter(action="table.exported").order_by("pk")
    assert list(events.values_list("via", "detail__format")) == [("api", "jsonl"), ("page", "xlsx"), ("command", "csv")]


@pytest.mark.slow
def test_only_a_post_exports_metrics_and_records_a_test_set_evaluation(trained_operator, page_client):
    model = trained_operator.study.phenotypes.first().trained_models.get()
    assert f'href="/studies/{trained_operator.study.pk}/data/export/metrics/' not in page_client.get_page("data").text
    assert page_client.get_page("export", "metrics").status_code == 405
    assert not model.evaluations.exists()
    assert b"auroc" in page_client.post_page("export", "metrics").getvalue()
    assert model.evaluations.count() == 1


def test_a_dataset_row_has_the_attributes_encounter_and_labels_of_its_chart(labelled_operator):
    Note.objects.filter(external_id="n0").update(attributes={"Site": "North", "Base excess": "-2.5"}, encounter_id="e0")
    import_records_csv(
        labelled_operator, "encounters", ["encounter_id", "patient_id", "age", "sex"], ["e0", "p0", 61, "F"]
    )
    rows = {row["chart_id"]: row for row in export_rows(labelled_operator, "dataset")}
    expected_values = {
        "attribute_site": "North",
        "attribute_base_excess": "-2.5",
        "age": "61.0",
        "sampling_weight": "1",
        "alcohol_label": "1",
        "alcohol_label_source": "import",
        "obesity_label": "0",
    }
    assert len(rows) == 80
    assert rows["n0"].items() >= expected_values.items()
    assert {rows["n69"][column] for column in expected_values} == {""}
    assert [row["variable"] for row in export_rows(labelled_operator, "codebook")] == list(rows["n0"])


@pytest.mark.slow
def test_the_dataset_matches_the_predictions_and_the_codebook(trained_operator):
    rows = {row["chart_id"]: row for row in export_rows(trained_operator, "dataset")}
    predictions = export_rows(trained_operator, "predictions")
    assert len(predictions) == 2 * len(rows)
    for prediction in predictions:
        row = rows[prediction["chart_id"]]
        prefix = prediction["phenotype"].lower()
        assert row[f"{prefix}_probability"] == prediction["probability"]
        assert row[f"{prefix}_flagged"] == prediction["positive"]
    assert [row["variable"] for row in export_rows(trained_operator, "codebook")] == list(rows["n0"])


def test_variable_names_are_unique_and_start_with_a_letter(operator):
    for name in ("Café", "Cafe", "30-day return"):
        create_phenotype(actor=operator, name=name)
    variable_names = {row["variable"] for row in export_rows(operator, "codebook")}
    assert variable_names >= {"cafe_label", "cafe_label_2", "x_30_day_return_label"}


@pytest.mark.parametrize("format_name", TABLE_FORMATS)
def test_exported_labels_and_ratings_import_again_unchanged(operator, format_name):
    # The ids look like a formula, a number and an escaped formula. In the CSV file, the last is escaped again.
    notes_csv = build_csv(["note_id", "text"], ["=1+1", "Note =1+1"], ["007", "Note 007"], ["''-x", "Note '-x"])
    other_operator = get_or_create_study_operator("Copy")
    import_notes_csv(operator, notes_csv)
    import_notes_csv(other_operator, notes_csv)
    import_labels_csv(operator, build_csv(["note_id", "+Gout, acute"], ["=1+1", 1], ["007", 0], ["''-x", 1]))
    import_labels_csv(operator, build_csv(["note_id", "Pain"], ["=1+1", "unsure"], ["007", 1]), rater="-ann")
    for table in ("labels", "ratings"):
        original_csv = export_bytes(operator, table)
        for actor in (other_operator, operator):
            import_labels_csv(actor, export_bytes(operator, table, format_name))
        assert original_csv.count(b"\n") > 2
        assert export_bytes(other_operator, table) == original_csv
        assert export_bytes(operator, table) == original_csv


def test_the_manual_lists_every_table_with_its_columns():
    manual = MANUAL_PATH.read_text()
    for table, export in EXPORTS.items():
        assert f"| `{table}` |" in manual
        assert ", ".join(export.columns) in manual
