"""Reading zip files and directories."""

import gzip
import io

import pytest

from chartreview.lib.exceptions import UserError
from chartreview.notes.formats.archives import HEAD_BYTES, read_directory
from chartreview.notes.formats.registry import read_table
from tests.chartreview.notes.formats.helpers import (
    ReadResult,
    build_cda,
    build_document_reference,
    build_docx,
    build_json_lines,
    build_pdf,
    build_zip,
    encode_base64,
    read_file,
)

DOCX = build_docx("<w:p><w:r><w:t>Word</w:t></w:r></w:p>")
HL7_MESSAGE = b"MSH|^~\\&|||||20220101||ORU^R01\rPID|||p1\rOBR|||r1\rOBX||TX|||Message\r"


@pytest.fixture(params=["zip", "directory"])
def read_files(request, tmp_path):
    def read(contents_by_name):
        if request.param == "zip":
            return read_file(build_zip(contents_by_name))
        for name, content in contents_by_name.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return ReadResult(read_directory(tmp_path))

    return read


def test_each_document_is_a_note(read_files):
    result = read_files({"a.docx": DOCX, "b.pdf": build_pdf("PDF"), "c.txt": "Plain", "~$a.docx": "lock"})
    assert result.texts_by_id == {"a": "Word", "b": "PDF", "c": "Plain"}


def test_an_unreadable_file_is_skipped_and_its_format_is_named(read_files):
    result = read_files({"a.txt": "Plain", "b.pdf": build_pdf(), "c.doc": b"\xd0\xcf\x11\xe0", "d.docx": DOCX[:-40]})
    assert result.get_column("note_id") == ["a"]
    for row_number, description in enumerate(["scan", "old Office file", "damaged"], 2):
        assert description in result.skipped[row_number]


def test_a_bulk_export_is_read_across_its_files(read_files):
    replacement = [{"code": "replaces", "target": {"reference": "DocumentReference/old"}}]
    linked_content = [{"attachment": {"url": "Binary/b"}}]
    result = read_files(
        {
            "1.ndjson": build_json_lines(build_document_reference("old"), build_document_reference("kept")),
            "2.ndjson.gz": gzip.compress(
                build_json_lines(
                    build_document_reference("new", content=linked_content, relatesTo=replacement)
                ).encode()
            ),
            "3.ndjson": build_json_lines({"resourceType": "Binary", "id": "b", "data": encode_base64("Linked.")}),
            "4.ndjson": build_json_lines({"resourceType": "Patient", "id": "a"}),
            "log.ndjson": build_json_lines({"eventId": "kickoff"}),
            "about.txt": "An export.",
        }
    )
    assert result.texts_by_id == {"kept": "Stable.", "new": "Linked."}
    assert list(result.skipped) == [1]
    assert result.remarks == ["Not read, for not being FHIR: 2 files."]


def test_documents_are_read_beside_cda_and_hl7_files(read_files):
    cda = build_cda(
        "CDA", '<id extension="c1"/><recordTarget><patientRole><id extension="p2"/></patientRole></recordTarget>'
    )
    result = read_files({"a.hl7": HL7_MESSAGE, "b.xml": cda, "c.docx": DOCX, "README.txt": "About"})
    assert result.texts_by_id == {"r1": "Message", "c1": "CDA", "c": "Word"}
    assert result.get_column("patient_id") == ["p1", "p2", "c"]


def test_hl7_messages_are_recognised_in_text_files(read_files):
    assert read_files({"a.txt": HL7_MESSAGE}).texts_by_id == {"r1": "Message"}


def test_a_table_is_read_in_place_of_its_readme():
    data = build_zip({"notes.csv": "note_id,text\n1,Well.\n", "ReadMe.txt": "About"})
    assert read_file(data).texts_by_id == {"1": "Well."}


def test_files_that_hold_no_notes_are_named_in_the_error(read_files):
    with pytest.raises(UserError, match=r"It has \.odt files"):
        read_files({"a.odt": "", "b.odt": ""})


@pytest.mark.parametrize(("is_sampled", "row_count"), [(True, 1), (False, 2)])
def test_only_a_sample_stops_at_its_time_limit(monkeypatch, is_sampled, row_count):
    monkeypatch.setattr("chartreview.notes.formats.base.MAX_SAMPLE_SECONDS", -1)
    table = read_table(io.BytesIO(build_zip({"a.txt": "One", "b.txt": "Two"})))
    table.is_sampled = is_sampled
    assert len(list(table.rows)) == row_count


def test_a_json_file_that_is_not_fhir_does_not_stop_an_import_of_documents(read_files):
    assert read_files({"a.txt": "Plain", "settings.json": "[[1], {"}).texts_by_id == {"a": "Plain"}


def test_a_resource_longer_than_the_sampled_start_of_its_file_is_read(read_files):
    text = "x" * HEAD_BYTES
    files = {f"{name}.ndjson": build_json_lines(build_document_reference(name, text)) for name in "ab"}
    assert read_files(files).texts_by_id == {"a": text, "b": text}
