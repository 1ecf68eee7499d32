"""The warning about stored notes that a later import withdraws or replaces."""

import pytest

from chartreview.notes.importing.withdrawal_report import WITHDRAWS_STORED_NOTE_REASON
from tests.chartreview.notes.formats.helpers import build_cda, build_document_reference, build_json_lines
from tests.support.studies import import_notes_csv

REPLACES_OLD = [{"code": "replaces", "target": {"reference": "https://example.org/DocumentReference/old"}}]
CDA_REPLACEMENT_HEADER = (
    '<id root="1.2" extension="new"/>'
    '<relatedDocument typeCode="RPLC"><parentDocument><id root="1.2" extension="old"/></parentDocument>'
    "</relatedDocument>"
)


def build_deletion(url):
    return {"resourceType": "Bundle", "entry": [{"request": {"method": "DELETE", "url": url}}]}


def import_after_old_note(operator, content):
    import_notes_csv(operator, build_json_lines(build_document_reference("old", "Carcinoma.")).encode())
    return import_notes_csv(operator, content.encode()).report


@pytest.mark.parametrize(
    "content",
    [
        build_json_lines(build_document_reference("new", relatesTo=REPLACES_OLD)),
        build_json_lines(build_document_reference("old", status="superseded")),
        build_json_lines(build_document_reference("old", docStatus="entered-in-error")),
        build_json_lines(build_deletion("DocumentReference/old")),
        build_cda(header=CDA_REPLACEMENT_HEADER),
        "note_id,patient_id,status,text\nold,a,Deleted,Carcinoma.\n",
    ],
    ids=["replaces", "superseded", "entered in error", "deleted", "cda", "csv"],
)
def test_a_file_that_withdraws_a_stored_note_is_reported(operator, content):
    report = import_after_old_note(operator, content)
    assert report[1].startswith("Warning: the study still holds 1 note that this file withdraws or replaces.")
    assert any(sentence.startswith(f"{WITHDRAWS_STORED_NOTE_REASON}: 1 row") for sentence in report)


@pytest.mark.parametrize(
    "resources",
    [
        [build_document_reference("other", status="superseded")],
        [build_document_reference("new", status="entered-in-error", relatesTo=REPLACES_OLD)],
        [build_deletion("Observation/old")],
        [
            build_document_reference("old", status="superseded", meta={"versionId": "1"}),
            build_document_reference("old", "Carcinoma.", meta={"versionId": "2"}),
        ],
    ],
    ids=["other id", "void replacement", "other resource type", "valid latest version"],
)
def test_a_stored_note_that_stays_valid_is_not_reported(operator, resources):
    report = import_after_old_note(operator, build_json_lines(*resources))
    assert not any("withdraws" in sentence.lower() for sentence in report)
