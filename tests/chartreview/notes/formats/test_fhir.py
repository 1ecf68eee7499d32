"""Reading FHIR resources."""

import io
import json

import pytest

from chartreview.notes.formats.fhir import has_related_resources
from chartreview.notes.formats.input_file import InputFile
from chartreview.notes.formats.registry import read_table
from tests.chartreview.notes.formats.helpers import (
    build_cda,
    build_document_reference,
    build_json_lines,
    build_pdf,
    encode_base64,
    read_file,
)

SERVICE_PERIOD = {"period": {"start": "2022-05-01T08:00:00Z", "end": "2022-05-09T08:00:00Z"}}
NEXT_LINK = [{"relation": "next", "url": "page-2"}]


def read_resources(*resources):
    return read_file(build_json_lines(*resources))


def build_bundle(*resources, **elements):
    entries = [{"fullUrl": f"urn:uuid:{resource['id']}", "resource": resource} for resource in resources]
    return {"resourceType": "Bundle", "entry": entries} | elements


def build_report(report_id, text="Clear lungs.", **elements):
    return {
        "resourceType": "DiagnosticReport",
        "id": report_id,
        "status": "final",
        "subject": {"reference": "Patient/a"},
        "presentedForm": [{"contentType": "text/plain", "data": encode_base64(text)}],
    } | elements


def build_linked_reference(url, **elements):
    return build_document_reference("n", content=[{"attachment": {"url": url}}], **elements)


@pytest.mark.parametrize(
    ("resource", "reason"),
    [
        (build_document_reference("x", status="superseded"), "superseded"),
        (build_document_reference("x", status="entered-in-error"), "entered in error"),
        (build_document_reference("x", docStatus="entered-in-error"), "entered in error"),
        (build_document_reference("x", docStatus="cancelled"), "cancelled"),
        (build_report("x", status="cancelled"), "cancelled"),
        (build_document_reference("x", subject=None), "no patient"),
        (build_document_reference("x", subject={"reference": "Group/a"}), "no patient"),
        (build_document_reference("x", subject={"reference": "#a"}, contained=[{"id": "a"}]), "no patient"),
        (build_linked_reference("Binary/absent"), "only a link"),
        (build_document_reference("x", b"\x89PNG", "image/png"), "not text"),
        (build_document_reference("x", "Well.", "text/plain; charset=zlib"), "damaged"),
        (build_document_reference("x", content=[{"attachment": {"data": "not Base64!"}}]), "Base64"),
        (build_document_reference("x", content="text"), "no text"),
        ({"resourceType": "Patient", "id": "a"}, "not being a DocumentReference"),
    ],
)
def test_an_invalid_resource_is_skipped_with_its_reason(resource, reason):
    result = read_resources(resource, build_document_reference("valid"))
    assert result.get_column("note_id") == ["valid"]
    assert reason in result.skipped[1]


@pytest.mark.parametrize("step", [1, -1], ids=["later", "earlier"])
@pytest.mark.parametrize(
    "relation",
    [
        {"code": "replaces", "target": {"reference": "DocumentReference/old"}},
        {"code": "replaces", "target": {"reference": "https://example.org/r4/DocumentReference/old/_history/1"}},
        {"code": "replaces", "target": {"reference": "urn:uuid:old"}},
        {"code": "replaces", "target": {"identifier": {"system": "s", "value": "7"}}},
        {"code": {"coding": [{"code": "replaces"}]}, "target": {"reference": "DocumentReference/old"}},
    ],
)
def test_a_current_document_that_another_replaces_is_skipped(relation, step):
    old = build_document_reference("old", masterIdentifier={"system": "s", "value": "7"})
    result = read_resources(build_bundle(*[old, build_document_reference("new", relatesTo=[relation])][::step]))
    assert result.get_column("note_id") == ["new"]
    assert list(result.skipped.values()) == ["Skipped for being replaced by another document"]


@pytest.mark.parametrize(("code", "status"), [("appends", "current"), ("replaces", "entered-in-error")])
def test_an_addendum_or_an_erroneous_replacement_leaves_its_target(code, status):
    relations = [{"code": code, "target": {"reference": "DocumentReference/old"}}]
    new = build_document_reference("new", status=status, relatesTo=relations)
    assert "old" in read_resources(build_document_reference("old"), new).get_column("note_id")


def test_only_the_latest_version_of_a_resource_is_read():
    versions = [build_document_reference("n", f"v{number}", meta={"versionId": str(number)}) for number in (9, 10, 2)]
    assert read_resources(*versions).texts_by_id == {"n": "v10"}


def test_a_resource_that_a_bundle_deletes_is_skipped():
    deletion = {"resourceType": "Bundle", "entry": [{"request": {"method": "DELETE", "url": "DocumentReference/n"}}]}
    assert read_resources(deletion, build_document_reference("n")).rows == []


def test_the_superseded_notes_of_synthea_are_read_with_a_remark():
    custodian = {"reference": "Organization?identifier=https://github.com/synthetichealth/synthea|1"}
    result = read_resources(build_document_reference("n", status="superseded", custodian=custodian))
    assert result.get_column("note_id") == ["n"]
    assert "Synthea" in result.remarks[0]


@pytest.mark.parametrize(
    ("resource", "expected"),
    [
        (
            build_document_reference("n", date="2022-05-08T23:00:00-06:00", context=SERVICE_PERIOD),
            "2022-05-08T23:00:00-06:00",
        ),
        (build_document_reference("n", created="2022-05-07", indexed="2023-01-01T00:00:00Z"), "2022-05-07"),
        (build_document_reference("n", created="2022-05", indexed="2022-05-08T10:00:00Z"), "2022-05-08T10:00:00Z"),
        (build_document_reference("n", context=SERVICE_PERIOD), "2022-05-09T08:00:00Z"),
        (build_document_reference("n", context={"period": {"start": "2022-05-01"}}), ""),
        (build_report("n", issued="2022-05-08T10:00:00Z", effectiveDateTime="2022-05-01"), "2022-05-08T10:00:00Z"),
    ],
)
def test_a_note_is_dated_when_it_was_written(resource, expected):
    assert read_resources(resource).get_column("written_at") == [expected]


@pytest.mark.parametrize(
    ("text", "charset"),
    [
        ("Kašel, horečka", "windows-1250"),
        ("Кашель", "KOI8-R"),
        ("咳なし", "Shift_JIS"),
        ("Well", "UTF-16BE"),
        ("Well", "UTF-16"),
    ],
)
def test_a_declared_charset_is_used(text, charset):
    resource = build_document_reference("n", text.encode(charset), f'text/plain;Charset="{charset}"')
    assert read_resources(resource).get_column("text") == [text]


@pytest.mark.parametrize(
    ("data", "content_type"),
    [
        (build_pdf("Stable."), "application/pdf"),
        (build_pdf("Stable."), "application/octet-stream"),
        (build_cda("Stable."), "text/xml"),
        (r"{\rtf1 Stable.{\v hint}}", "text/rtf"),
    ],
    ids=["pdf", "untyped pdf", "cda", "rtf"],
)
def test_an_attachment_of_any_document_format_is_read(data, content_type):
    assert read_resources(build_document_reference("n", data, content_type)).get_column("text") == ["Stable."]


def test_a_contained_patient_is_identified_by_the_medical_record_number():
    identifiers = [{"value": "other"}, {"type": {"coding": [{"code": "MR"}]}, "value": "42"}]
    patient = {"resourceType": "Patient", "id": "p", "identifier": identifiers}
    resource = build_document_reference("n", subject={"reference": "#p"}, contained=[patient])
    assert read_resources(resource).get_column("patient_id") == ["42"]


def test_a_file_in_which_no_note_names_a_patient_has_no_patient_column():
    result = read_resources(build_document_reference("n", subject=None))
    assert result.texts_by_id == {"n": "Stable."}
    assert "patient_id" not in result.header


@pytest.mark.parametrize("url", ["Binary/b", "https://example.org/r4/Binary/b", "urn:uuid:b", "#b"])
def test_a_binary_resource_is_the_text_of_the_note_that_links_to_it(url):
    data = encode_base64("Żyła".encode("cp1250"))
    binary = {"resourceType": "Binary", "id": "b", "contentType": "text/plain; charset=cp1250", "data": data}
    result = read_resources(build_bundle(build_linked_reference(url, contained=[binary]), binary))
    assert result.texts_by_id == {"n": "Żyła"}
    assert not result.skipped


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(("links", "remark_count"), [(NEXT_LINK, 1), ([{"relation": "self"}], 0)])
def test_a_next_page_is_reported(links, remark_count, indent):
    result = read_file(json.dumps(build_bundle(build_document_reference("n"), link=links), indent=indent))
    assert ["next page" in remark for remark in result.remarks] == [True] * remark_count


def test_a_next_page_is_not_reported_if_the_last_page_follows():
    pages = [build_bundle(build_document_reference("1"), link=NEXT_LINK), build_bundle(build_document_reference("2"))]
    result = read_resources(*pages)
    assert result.get_column("note_id") == ["1", "2"]
    assert not result.remarks


def test_a_report_without_a_presented_form_gives_its_conclusion():
    assert read_resources(build_report("r", presentedForm=[], conclusion="Benign.")).texts_by_id == {"r": "Benign."}


def test_a_report_that_is_also_a_document_reference_is_read_once():
    result = read_resources(build_report("r", "Same."), build_document_reference("d", "Same."))
    assert result.texts_by_id == {"d": "Same."}


def test_a_report_and_a_different_document_with_one_id_are_both_read():
    result = read_resources(build_document_reference("1", "First."), build_report("1", "Second."))
    assert list(result.texts_by_id.values()) == ["First.", "Second."]


def test_a_sampled_table_does_not_read_the_whole_file(monkeypatch):
    monkeypatch.setattr("chartreview.notes.formats.clinical_records.SAMPLED_RECORD_COUNT", 2)
    lines = build_json_lines(*map(build_document_reference, "abc")) + "not JSON"
    table = read_table(io.BytesIO(lines.encode()))
    table.is_sampled = True
    assert next(table.rows)[1][0] == "a"


@pytest.mark.parametrize("block_size", range(1, 40, 6))
@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (build_document_reference("b"), False),
        (build_document_reference("a"), True),
        (build_document_reference("b", relatesTo=[]), True),
    ],
)
def test_related_resources_are_detected_wherever_blocks_end(monkeypatch, block_size, second, expected):
    monkeypatch.setattr("chartreview.notes.formats.decoding.BLOCK_SIZE", block_size)
    file = InputFile(io.BytesIO(build_json_lines(build_document_reference("a"), second).encode()))
    assert has_related_resources([file]) == expected
