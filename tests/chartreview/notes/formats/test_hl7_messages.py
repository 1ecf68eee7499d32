"""Reading HL7 version 2 messages."""

import pytest

from chartreview.lib.exceptions import UserError
from tests.chartreview.notes.formats.helpers import build_pdf, encode_base64, read_file, read_only_text


def build_segment(name, **fields):
    """Each of `fields` is named by its number, as in `f3`."""
    values = {int(key[1:]): value for key, value in fields.items()}
    first_number = 2 if name == "MSH" else 1
    return "|".join([name, *(values.get(number, "") for number in range(first_number, max(values) + 1))]) + "\r"


def build_observation(value, value_type="TX", name="", **fields):
    return build_segment("OBX", f2=value_type, f3=name, f5=value, **fields)


def build_message(*segments, event="ORU^R01", sent_at="202205090800", charset="", patient="p1"):
    header = build_segment("MSH", f2="^~\\&", f7=sent_at, f9=event, f18=charset)
    return header + build_segment("PID", f3=patient) + "".join(segments)


def build_result(*observations, report_id="r1", status="F", **options):
    return build_message(build_segment("OBR", f3=report_id, f4="CT^Head CT", f25=status), *observations, **options)


def build_document(document_id, event, text="", **fields):
    observations = [build_observation(text)] if text else []
    return build_message(build_segment("TXA", f2="DS", f12=document_id, **fields), *observations, event=f"MDM^{event}")


def test_a_result_gives_the_ids_the_date_and_the_type():
    order = build_segment("OBR", f3="r1", f4="CT^Head CT", f7="20220501", f22="20220508213005-0500")
    segments = [build_segment("PV1", f19="e1"), order, build_observation("Normal.")]
    [row] = read_file(build_message(*segments, patient="9^^^X^SS~p1^^^X^MR")).rows
    columns = ["note_id", "patient_id", "encounter_id", "written_at", "note_type"]
    assert [row[name] for name in columns] == ["r1", "p1", "e1", "2022-05-08T21:30:05-05:00", "Head CT"]


@pytest.mark.parametrize(
    ("observations", "expected"),
    [
        ([build_observation("A~B"), build_observation(""), build_observation("C")], "A\nB\n\nC"),
        ([build_observation(r"A\.br\\H\B\N\ \T\ \F\ 10^9 & C", "FT")], "A\nB & | 10^9 & C"),
        ([build_observation("Old", f11="D"), "NTE|1||old comment\r", build_observation("New", f11="F")], "New"),
        ([build_observation("A"), "NTE|1||Comment\r"], "A\nComment"),
        ([build_observation("A", name="1^Findings"), build_observation("B", name="2^Plan")], "Findings: A\nPlan: B"),
        ([build_observation("A"), build_observation("35", "NM", "1^LVEF", f6="%")], "A\nLVEF: 35 %"),
        ([build_observation("A"), build_observation("N^No", "CWE", "1^Smoker")], "A\nSmoker: No"),
        ([build_observation("A\nand B")], "A\nand B"),
        ([build_observation(f"^AP^PDF^Base64^{encode_base64(build_pdf('Well.'))}", "ED")], "Well."),
        ([build_observation(r"{\E\rtf1 A{\E\v hi"), build_observation("nt}}")], "A"),
    ],
)
def test_the_observations_give_the_text(observations, expected):
    assert read_only_text(build_result(*observations)) == expected


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: text.replace("\r", "\n"),
        lambda text: text.replace("\r", "\r\n"),
        lambda text: f"FHS|^~\\&\rBHS|^~\\&\r{text}BTS|2\rFTS|1\r",
        lambda text: text.replace("MSH", "\x1c\r\x0bMSH")[2:],
        lambda text: text.replace("|", "#"),
    ],
    ids=["LF", "CRLF", "batch", "MLLP", "separator"],
)
def test_every_framing_gives_the_same_notes(transform):
    messages = build_result(build_observation("A")) + build_result(build_observation("B"), report_id="r2")
    assert read_file(transform(messages)).texts_by_id == {"r1": "A", "r2": "B"}


def test_each_order_of_a_message_is_a_note():
    second_order = build_segment("OBR", f3="r1", f4="MR")
    result = read_file(build_result(build_observation("A"), second_order, build_observation("B")))
    assert list(result.texts_by_id.values()) == ["A", "B"]


def test_a_correction_replaces_the_earlier_result():
    correction = build_result(build_observation("Benign"), status="C", sent_at="202205100800")
    result = read_file(correction + build_result(build_observation("Malignant")))
    assert result.texts_by_id == {"r1": "Benign"}
    assert "earlier version" in result.skipped[2]


@pytest.mark.parametrize("withdrawal", [build_result(status="X"), build_result(build_observation("A", f11="W"))])
def test_a_withdrawn_result_is_skipped(withdrawal):
    assert read_file(build_result(build_observation("A")) + withdrawal).rows == []


@pytest.mark.parametrize(
    ("later_message", "expected"),
    [
        (build_document("d2", "T10", "New", f13="d1"), {"d2": "New"}),
        (build_document("d2", "T06", "Addendum", f13="d1"), {"d1": "Old", "d2": "Addendum"}),
        (build_document("d1", "T08", "Edited"), {"d1": "Edited"}),
        (build_document("d1", "T03", f17="AU"), {"d1": "Old"}),
        (build_document("d1", "T03", f19="OB"), {}),
        (build_document("d1", "T11"), {}),
    ],
    ids=["replacement", "addendum", "edit", "status", "obsolete", "cancel"],
)
def test_a_document_event_is_applied(later_message, expected):
    assert read_file(build_document("d1", "T02", "Old") + later_message).texts_by_id == expected


def test_a_message_without_a_report_is_skipped():
    assert "no report" in read_file(build_message(event="ADT^A01")).skipped[1]


def test_the_declared_charset_is_used():
    assert read_only_text(build_result(build_observation("Gorączka"), charset="8859/2").encode("latin2")) == "Gorączka"


def test_a_message_with_too_many_fields_is_rejected():
    with pytest.raises(UserError, match="500,000 fields"):
        read_file(build_result(build_observation("~" * 500_000)))


@pytest.mark.parametrize("message", ["MSH|^~\\&\rOBR|\rOBX|\r", "MSH|^^\\&|\rPID|\rTXA|\r", "MSH|^~\\\r"])
def test_an_incomplete_message_is_skipped(message):
    result = read_file(message + build_result(build_observation("A")))
    assert result.texts_by_id == {"r1": "A"}
    assert list(result.skipped) == [1]
