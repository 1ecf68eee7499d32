"""Reading PDF documents."""

import pytest
from pypdf.generic import ArrayObject, NameObject, TextStringObject

from chartreview.lib.exceptions import UserError
from tests.chartreview.notes.formats.helpers import (
    build_pdf,
    build_pdf_dictionary,
    build_pdf_writer,
    read_file,
    read_only_text,
    serialize_pdf,
)


def test_the_text_layer_of_every_page_is_read():
    writer = build_pdf_writer((["No cough.", "25 µg daily."], False), (["Page two."], False))
    assert read_only_text(serialize_pdf(writer)).split("\n") == ["No cough.", "25 µg daily.", "Page two."]


def test_a_superscript_is_marked():
    operators = "4 x 10) Tj /F1 8 Tf 36 5 Td (9) Tj /F1 12 Tf 5 -5 Td (/L"
    assert read_only_text(build_pdf(operators)) == "4 x 10^9/L"


@pytest.mark.parametrize("lines", [[], ["Fax page 1 of 1"]])
def test_a_scan_is_rejected_as_a_scan(lines):
    with pytest.raises(UserError, match="no text layer, such as a scan"):
        read_file(serialize_pdf(build_pdf_writer((lines, True))))


def test_a_scan_with_recognised_text_is_read():
    assert "cough" in read_only_text(serialize_pdf(build_pdf_writer((["The cough is much better."] * 9, True))))


def test_a_scanned_page_among_others_is_reported():
    result = read_file(serialize_pdf(build_pdf_writer((["Cover letter."], False), ([], True))))
    assert result.get_column("text") == ["Cover letter."]
    assert "scanned pages" in result.skipped[1]


def test_form_fields_are_read_with_their_states():
    writer = build_pdf_writer((["Intake"], False))
    fields = [
        build_pdf_dictionary(FT="Btn", T=TextStringObject("Cough"), V="Yes"),
        build_pdf_dictionary(FT="Btn", T=TextStringObject("Fever"), V="Off"),
        build_pdf_dictionary(FT="Tx", T=TextStringObject("Pulse"), V=TextStringObject("72")),
    ]
    writer.root_object[NameObject("/AcroForm")] = build_pdf_dictionary(Fields=ArrayObject(fields))
    assert read_only_text(serialize_pdf(writer)).split("\n") == ["Intake", "[x] Cough", "[ ] Fever", "Pulse: 72"]


def test_a_password_is_named_in_the_error():
    writer = build_pdf_writer((["Well."], False))
    writer.encrypt("secret")
    with pytest.raises(UserError, match="a PDF with a password"):
        read_file(serialize_pdf(writer))


@pytest.mark.parametrize("limit_name", ["MAX_STREAM_BYTES", "MAX_CONTENT_BYTES", "MAX_OPERATORS"])
def test_a_pdf_over_a_limit_is_rejected(monkeypatch, limit_name):
    monkeypatch.setattr(f"chartreview.notes.formats.pdf.{limit_name}", 100)
    with pytest.raises(UserError, match="too complex"):
        read_file(build_pdf(*["line"] * 100))
