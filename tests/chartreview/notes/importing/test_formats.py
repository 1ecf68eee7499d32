"""Importing notes from each file format and export layout."""

import gzip
import io
import json
import zipfile
from base64 import b64encode
from datetime import UTC, datetime

import openpyxl
import pyarrow
import pytest
from pyarrow import parquet

from chartreview.notes.actions import set_chart_unit
from chartreview.notes.importing.actions import request_note_import
from chartreview.notes.importing.options import NoteImportOptions
from chartreview.notes.models import Note
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv, run_job

HEADER = ["note_id", "patient_id", "date", "text"]
ROWS = [[12, "007", datetime(2024, 3, 31), "Café\nau lait"], [13, "008", datetime(2024, 4, 1), "=plain"]]  # noqa: DTZ001
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
DOCUMENTS = {
    "a.txt": "plain".encode("utf-16"),
    "b.rtf": rb"{\rtf1\ansi Caf\'e9 \b bold\b0}",
    "c.html": b"<p>One &amp; <i>two</i></p>",
}
DOCUMENT_TEXTS = {"a": "plain", "b": "Café bold", "c": "One & two"}


def build_workbook():
    workbook = openpyxl.Workbook()
    for row in [["Notes for review"], [], HEADER, *ROWS]:
        workbook.active.append(row)
    workbook.active["D5"].data_type = "s"  # "=plain" is text, not a formula
    output = io.BytesIO()
    workbook.save(output)
    return output.getvalue()


def build_parquet():
    output = io.BytesIO()
    parquet.write_table(pyarrow.Table.from_pylist(OBJECTS), output)
    return output.getvalue()


def build_zip(contents_by_name):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in contents_by_name.items():
            archive.writestr(name, content)
    return output.getvalue()


def build_json_lines(objects):
    return "\n".join(json.dumps(json_object, default=str) for json_object in objects).encode()


def build_document_reference(note_id, patient_id, date, text, media_type="text/plain", url=None):
    content = {"url": url} if url else {"data": b64encode(text.encode()).decode()}
    return {
        "resourceType": "DocumentReference",
        "id": str(note_id),
        "subject": {"reference": f"Patient/{patient_id}"},
        "date": date.isoformat(),
        "content": [{"attachment": {"contentType": media_type, **content}}],
    }


def build_bundle():
    entries = [{"resource": build_document_reference(*row)} for row in ROWS]
    return json.dumps({"resourceType": "Bundle", "entry": entries}).encode()


FILES = {
    "xlsx": build_workbook(),
    "xlsx.gz": gzip.compress(build_workbook()),
    "jsonl": build_json_lines(OBJECTS),
    "jsonl.gz": gzip.compress(build_json_lines(OBJECTS)),
    "json": json.dumps(OBJECTS, default=str, indent=1).encode(),
    "parquet": build_parquet(),
    "zipped parquet": build_zip({"notes.parquet": build_parquet()}),
    "zipped csv": build_zip({"export/notes.csv": build_csv(HEADER, *ROWS)}),
    "fhir ndjson": build_json_lines(build_document_reference(*row) for row in ROWS),
    "fhir bundle": build_bundle(),
    "day first": build_csv(HEADER, [12.0, "007", "31/03/2024", ROWS[0][3]], [13, "008", "01/04/2024", "=plain"]),
}
AMBIGUOUS_DATE_CSV = build_csv(HEADER, [1, "p", "03/04/2024", "x"])


def import_with_options(actor, data, **options):
    return run_job(request_note_import(actor=actor, upload=[data], options=NoteImportOptions(**options), send=False))


def import_directory(actor, directory):
    return run_job(request_note_import(actor=actor, path=directory, send=False))


def get_note_texts():
    return dict(Note.objects.values_list("external_id", "text"))


@pytest.mark.parametrize("format_name", FILES)
def test_every_format_gives_the_same_notes(operator, format_name):
    job = import_notes_csv(operator, FILES[format_name])
    notes = Note.objects.order_by("pk").values_list("external_id", "chart__patient__external_id", "written_at", "text")
    expected = [(str(note_id), patient_id, date.replace(tzinfo=UTC), text) for note_id, patient_id, date, text in ROWS]
    assert list(notes) == expected, job.error


def test_a_zip_file_gives_one_note_per_document_without_markup(operator):
    job = import_notes_csv(operator, build_zip(DOCUMENTS | {"scan.png": b"\x89PNG", "__MACOSX/._a.txt": b"metadata"}))
    assert get_note_texts() == DOCUMENT_TEXTS
    assert "not being a text" in job.report[1]


def test_a_directory_gives_one_note_per_document_without_markup(operator, tmp_path):
    for name, content in DOCUMENTS.items():
        (tmp_path / name).write_bytes(content)
    import_directory(operator, tmp_path)
    assert get_note_texts() == DOCUMENT_TEXTS


def test_a_fhir_html_attachment_is_converted_to_text(operator):
    resource = build_document_reference(*ROWS[0][:3], "<div>In <b>HTML</b></div>", "text/html")
    import_notes_csv(operator, build_json_lines([resource]))
    assert get_note_texts() == {"12": "In HTML"}


def test_a_fhir_attachment_with_only_a_url_is_skipped(operator):
    resources = [build_document_reference(*ROWS[0]), build_document_reference(*ROWS[1], url="Binary/1")]
    job = import_notes_csv(operator, build_json_lines(resources))
    assert list(get_note_texts()) == ["12"]
    assert "(row 2)" in job.report[1]


def test_a_fhir_bulk_export_is_read_from_its_directory(operator, tmp_path):
    (tmp_path / "DocumentReference.000.ndjson").write_bytes(FILES["fhir ndjson"])
    (tmp_path / "Patient.000.ndjson").write_bytes(b'{"resourceType": "Patient"}')
    assert import_directory(operator, tmp_path).report == ["Added 2 notes."]


def test_mimic_columns_are_recognised_and_errors_and_other_note_types_are_skipped(operator):
    data = build_csv(
        "ROW_ID SUBJECT_ID HADM_ID CHARTDATE CHARTTIME CATEGORY DESCRIPTION ISERROR TEXT".split(),
        [1, 5, "167853.0", "2151-08-04", "", "Discharge summary", "Report", "", "text 1"],
        [2, 5, "167853.0", "2151-08-04", "", "Discharge summary", "Report", 1, "text 2"],
        [3, 5, "167853.0", "2151-08-04", "", "ECG", "Report", "", "text 3"],
    )
    set_chart_unit(actor=operator, unit="encounter")
    job = import_with_options(operator, data, note_types=["discharge summary"])
    note = Note.objects.get()
    assert note.chart.external_id == "167853"
    assert note.note_type == "Discharge summary"
    assert note.written_at.year == 2151
    assert note.attributes == {"DESCRIPTION": "Report"}
    assert len(job.report) == 3


def test_numbered_lines_are_joined_in_the_latest_version_of_each_note(operator):
    header = ["NOTE_ID", "PAT_ID", "CONTACT_DATE_REAL", "LINE", "NOTE_TEXT"]
    rows = [[1, "p", 2, 2, "Two"], [1, "p", 1, 1, "draft"], [2, "p", 1, 1, "other"], [1, "p", 2, 1, "One"]]
    job = import_notes_csv(operator, build_csv(header, *rows))
    assert get_note_texts() == {"1": "One\nTwo", "2": "other"}
    assert job.report[1] == "Skipped for being an earlier version of a note: 1 row (row 3)."


def test_an_ambiguous_date_order_is_rejected(operator):
    assert "could be swapped" in import_notes_csv(operator, AMBIGUOUS_DATE_CSV).error


def test_the_date_order_option_resolves_an_ambiguous_date(operator):
    import_with_options(operator, AMBIGUOUS_DATE_CSV, date_order="month-first")
    assert Note.objects.get().written_at.month == 3


def test_an_oversized_note_is_rejected(operator, settings):
    settings.MAX_NOTE_LENGTH = 1000
    assert "longer than 1,000" in import_notes_csv(operator, build_csv(HEADER, [1, "p", "", "x" * 1001])).error
    assert not Note.objects.exists()


def test_an_oversized_zip_file_is_rejected(operator, settings):
    settings.MAX_UNPACKED_BYTES = 2**20
    data = build_zip({f"{number}.txt": "x" * 900 for number in range(1200)})
    assert "more than 1 MB" in import_notes_csv(operator, data).error
    assert not Note.objects.exists()
