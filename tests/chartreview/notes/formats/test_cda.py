"""Reading CDA documents."""

import pytest

from chartreview.lib.exceptions import UserError
from tests.chartreview.notes.formats.helpers import (
    build_cda,
    build_pdf,
    build_zip,
    encode_base64,
    read_file,
    read_only_text,
)

HEADER = """
    <id root="1.2" extension="d1"/><code displayName="Consult note"/><effectiveTime value="202205082130-0500"/>
    <recordTarget><patientRole><id root="2.16.840.1.113883.4.1" extension="000"/><id root="1.3" extension="p1"/>
    </patientRole></recordTarget>
    <componentOf><encompassingEncounter><id root="1.4" extension="e1"/></encompassingEncounter></componentOf>
"""


def test_the_header_gives_the_ids_the_date_and_the_type():
    [row] = read_file(build_cda(header=HEADER)).rows
    columns = ["note_id", "patient_id", "encounter_id", "written_at", "note_type"]
    assert [row[name] for name in columns] == ["d1", "p1", "e1", "2022-05-08T21:30-05:00", "Consult note"]


@pytest.mark.parametrize(
    ("narrative", "expected"),
    [
        ('Is <content revised="delete">not </content><content revised="insert">now</content> well', "Is now well"),
        ("<paragraph>K &lt;3<br/>10<sup>9</sup></paragraph><paragraph>B</paragraph>", "K <3\n10^9\nB"),
        ("<table><tbody><tr><td>Cough</td><td>No</td></tr></tbody></table>", "Cough  No"),
        ("No effusion\n  Heart enlarged", "No effusion\nHeart enlarged"),
    ],
)
def test_the_narrative_gives_its_visible_text(narrative, expected):
    assert read_only_text(build_cda(narrative)) == expected


def test_subsections_are_read_and_coded_entries_are_not():
    narrative = (
        "A</text><entry><act><text>coded</text></act></entry>"
        "<component><section><title>Inner</title><text>B</text></section></component><text>"
    )
    assert read_only_text(build_cda(narrative)).split() == ["A", "Inner", "B"]


def test_an_embedded_document_is_read():
    body = f'<text mediaType="application/pdf" representation="B64">{encode_base64(build_pdf("Well."))}</text>'
    document = f"<ClinicalDocument><component><nonXMLBody>{body}</nonXMLBody></component></ClinicalDocument>"
    assert read_only_text(document) == "Well."


@pytest.mark.parametrize("encoding", ["windows-1251", "Shift_JIS", "UTF-16"])
def test_the_declared_encoding_is_used(encoding):
    prologue = f'<?xml version="1.0" encoding="{encoding}"?>\n<?xml-stylesheet href="a.xsl"?><!-- export -->'
    assert read_only_text(build_cda("Кашель", prologue=prologue).encode(encoding)) == "Кашель"


@pytest.mark.parametrize(
    ("old_header", "new_header"),
    [
        (
            '<id root="1" extension="a"/>',
            '<relatedDocument typeCode="RPLC"><parentDocument><id root="1" extension="a"/></parentDocument>'
            "</relatedDocument>",
        ),
        ('<setId root="1"/><versionNumber value="1"/>', '<setId root="1"/><versionNumber value="2"/>'),
    ],
)
def test_a_replaced_document_is_skipped(old_header, new_header):
    result = read_file(build_zip({"a.xml": build_cda("New", new_header), "b.xml": build_cda("Old", old_header)}))
    assert result.get_column("text") == ["New"]
    assert list(result.skipped) == [2]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        (build_cda("&a;", prologue='<!DOCTYPE ClinicalDocument [<!ENTITY a "text">]>'), "with a DTD"),
        (build_cda("<content>" * 5000 + "</content>" * 5000), "damaged"),
        (build_cda()[:-5], "not well-formed"),
    ],
    ids=["entity", "nesting", "truncated"],
)
def test_a_malformed_document_is_rejected_with_the_cause(document, message):
    with pytest.raises(UserError, match=message):
        read_file(document)
