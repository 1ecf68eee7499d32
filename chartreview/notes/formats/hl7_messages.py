"""HL7 version 2 messages: the reports of ORU messages, and the documents of MDM messages."""

import base64
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from typing import Any

from django.conf import settings

from chartreview.lib.exceptions import UserError
from chartreview.notes.formats.attachments import MISSING_PART_WARNING, Attachment, extract_preferred_text
from chartreview.notes.formats.base import ExtractedText, UnreadableDocumentError, raise_unreadable_on
from chartreview.notes.formats.clinical_records import (
    CANCELLED_REASON,
    ENTERED_IN_ERROR_REASON,
    NO_TEXT_REASON,
    SUPERSEDED_REASON,
    ClinicalRecord,
    choose_timestamp,
    convert_hl7_timestamp,
)
from chartreview.notes.formats.decoding import MAX_LINE_LENGTH, read_lines, sanitize_text
from chartreview.notes.formats.input_file import InputFile
from chartreview.notes.formats.markup import is_markup, strip_markup

START_PATTERN = re.compile(r"\s*(MSH|FHS|BHS)[^\w\s][^\w\s]{2}\\")
HEADER_PATTERN = re.compile(r"MSH([^\w\s])[^\r\n]*")
SEGMENT_START_PATTERN = re.compile(r"[A-Z][A-Z0-9]{2}($|[^\w\s])")
FRAMING_CHARACTERS = "\x0b\x1c\n"  # those of the MLLP transport, and the line end
MAX_DELIMITERS = 500_000
CHARSET_FIELD = 18
# Table 0211, besides 8859/N and the encodings that are detected.
CHARSETS = {"GB 18030-2000": "gb18030", "BIG-5": "big5", "KS X 1001": "euc_kr", "ISO IR87": "iso2022_jp"}
NULL_VALUE = '""'
HIGHLIGHT_ESCAPES = {"H": "", "N": ""}
TEXT_VALUE_TYPES = ("TX", "FT", "ST", "")
ADDENDUM_EVENTS = ("T05", "T06")
REPLACEMENT_EVENTS = ("T09", "T10")
CANCEL_EVENT = "T11"
REASONS_BY_AVAILABILITY = {"OB": SUPERSEDED_REASON, "CA": CANCELLED_REASON}  # table 0273, in TXA-19
REASONS_BY_RESULT_STATUS = {"W": ENTERED_IN_ERROR_REASON, "D": CANCELLED_REASON, "X": CANCELLED_REASON}  # 0085, 0123
MEDIA_TYPES_BY_SUBTYPE = {"html": "text/html", "rtf": "text/rtf", "plain": "text/plain", "txt": "text/plain"}
NO_REPORT_REASON = "Skipped for being a message with no report"
MALFORMED_REASON = "Skipped for not being a well-formed HL7 message"

logging.getLogger("hl7").setLevel(logging.CRITICAL)  # a hospital's own escape sequences would flood the log

type Segment = Any


@dataclass
class _Report:
    """An OBR or TXA segment, with the segments that apply to it."""

    message: Any
    segments: dict[str, Segment]
    """The latest segment of each name before the report's content."""
    content: list[Segment] = field(default_factory=list)
    """Its OBX and NTE segments."""

    def get_value(self, name: str, field_number: int, component_number: int = 1) -> str:
        return _get_value(self.segments.get(name), field_number, component_number)


def can_read(file: InputFile) -> bool:
    return bool(START_PATTERN.match(file.signature_text))


def read_records(file: InputFile) -> Iterator[ClinicalRecord]:
    import hl7

    for text in _split_messages(file):
        try:
            reports = _group_reports(hl7.parse(text))
            records = list(map(_parse_report, reports))
        except hl7.HL7Exception, LookupError, ValueError:
            yield ClinicalRecord(skip_reason=MALFORMED_REASON)
        else:
            yield from records or [ClinicalRecord(skip_reason=NO_REPORT_REASON)]


def _split_messages(file: InputFile) -> Iterator[str]:
    """Yield each message with carriage returns between its segments. The library would load the whole file."""
    parts: list[str] = []
    separator = ""
    delimiters = ""
    length = 0
    delimiter_count = 0
    for raw_line in read_lines(file.stream, _get_declared_charset(file)):
        line = raw_line.strip(FRAMING_CHARACTERS).removeprefix("\N{BYTE ORDER MARK}")
        if line.startswith("MSH") and START_PATTERN.match(line):
            if parts:
                yield "".join(parts)
            parts = [line]
            separator = line[3]
            delimiters = line[3:8].replace("\\", "")
            length = delimiter_count = 0
        elif parts and line:
            # A line that starts no segment continues a text field that holds a raw line break.
            starts_segment = SEGMENT_START_PATTERN.match(line) and line[3:4] == separator
            parts += ("\r" if starts_segment else "\n", line)
        length += len(line)
        delimiter_count += 1 + sum(map(line.count, delimiters))
        if length > MAX_LINE_LENGTH or delimiter_count > MAX_DELIMITERS:
            raise UserError(
                f"A message has more than {settings.MAX_NOTE_LENGTH:,} characters or {MAX_DELIMITERS:,} fields."
            )
    if parts:
        yield "".join(parts)


def _get_declared_charset(file: InputFile) -> str:
    """Return the charset that the first message declares in MSH-18, or "" if it is to be detected."""
    header = HEADER_PATTERN.search(file.signature_text)
    fields = header[0].split(header[1]) if header else []
    name = fields[CHARSET_FIELD - 1].strip("~ ") if len(fields) >= CHARSET_FIELD else ""
    return f"iso-{name.replace('/', '-')}" if name.startswith("8859/") else CHARSETS.get(name, "")


def _group_reports(message: Any) -> list[_Report]:
    reports: list[_Report] = []
    latest_segments: dict[str, Segment] = {}
    report = None
    # In an MDM message, OBR only describes the order that the document is about.
    start_name = "TXA" if any(str(segment[0]) == "TXA" for segment in message) else "OBR"
    for segment in message:
        name = str(segment[0])
        if name in ("OBX", "NTE"):
            if report:
                report.content.append(segment)
            continue
        if name == "PID":
            latest_segments.pop("PV1", None)
        if name in ("PID", "SPM"):  # their observations are of the patient or the specimen
            report = None
        if name in ("MSH", "PID", "PV1", start_name):
            latest_segments[name] = segment
        if name == start_name:
            report = _Report(message, dict(latest_segments))
            reports.append(report)
    return reports


def _parse_report(report: _Report) -> ClinicalRecord:
    is_document = "TXA" in report.segments
    metadata = _read_document_metadata(report) if is_document else _read_result_metadata(report)
    metadata["patient_id"] = _get_patient_id(report.segments.get("PID"))
    metadata["encounter_id"] = report.get_value("PV1", 19) or report.get_value("PID", 18)
    event = report.get_value("MSH", 9, 2)
    skip_reason = _find_skip_reason(report, event)
    # A message that only changes a status has no text, and must not displace the version that has.
    if not skip_reason and not any(map(_is_narrative, report.content)):
        skip_reason = NO_TEXT_REASON

    patient_id = metadata["patient_id"]
    parent_id = report.get_value("TXA", 13)
    is_addendum_with_parent_id = event in ADDENDUM_EVENTS and parent_id in ("", metadata["note_id"])
    has_key = metadata["note_id"] and skip_reason != NO_TEXT_REASON and not is_addendum_with_parent_id
    return ClinicalRecord(
        key=f"{patient_id}|{metadata['note_id']}|{report.get_value('OBR', 4)}" if has_key else "",
        version=(0, convert_hl7_timestamp(report.get_value("MSH", 7))),
        skip_reason=skip_reason,
        replaced_names=[f"{patient_id}|{parent_id}|"] if event in REPLACEMENT_EVENTS else [],
        replaced_note_ids=[parent_id] if event in REPLACEMENT_EVENTS else [],
        read_metadata=lambda: metadata,
        extract_text=partial(_extract_text, report),
    )


def _read_document_metadata(report: _Report) -> dict[str, str]:
    # Some senders leave the first components of the document number empty.
    id_components = (report.get_value("TXA", 12, component_number) for component_number in (1, 3))
    return {
        "note_id": next(filter(None, id_components), ""),
        "written_at": _choose_timestamp(report, ("TXA", 6), ("TXA", 7), ("MSH", 7)),
        "note_type": report.get_value("TXA", 2, 2) or report.get_value("TXA", 2),
        "status": report.get_value("TXA", 17),
    }


def _read_result_metadata(report: _Report) -> dict[str, str]:
    return {
        "note_id": report.get_value("OBR", 3) or report.get_value("OBR", 2),
        # OBR-7 is when the specimen or image was taken, which can be days before the report was written.
        "written_at": _choose_timestamp(report, ("OBR", 22), ("MSH", 7), ("OBR", 7)),
        "note_type": report.get_value("OBR", 4, 2) or report.get_value("OBR", 4),
        "status": report.get_value("OBR", 25),
    }


def _choose_timestamp(report: _Report, *fields: tuple[str, int]) -> str:
    return choose_timestamp(convert_hl7_timestamp(report.get_value(name, number)) for name, number in fields)


def _find_skip_reason(report: _Report, event: str) -> str:
    if event == CANCEL_EVENT:
        return CANCELLED_REASON
    if reason := REASONS_BY_AVAILABILITY.get(report.get_value("TXA", 19)):
        return reason
    if reason := REASONS_BY_RESULT_STATUS.get(report.get_value("OBR", 25)):
        return reason
    reasons = [_get_observation_skip_reason(segment) for segment in report.content if str(segment[0]) == "OBX"]
    return reasons[0] if reasons and all(reasons) else ""


def _get_observation_skip_reason(segment: Segment) -> str:
    return REASONS_BY_RESULT_STATUS.get(_get_value(segment, 11), "")


def _is_narrative(segment: Segment) -> bool:
    return str(segment[0]) == "NTE" or _get_value(segment, 2) in (*TEXT_VALUE_TYPES, "ED")


def _get_patient_id(segment: Segment | None) -> str:
    """Return the medical record number among the identifiers in PID-3, or else the first, or else PID-2."""
    repeat_numbers = range(1, len(segment[3]) + 1) if segment and len(segment) > 3 else ()
    identifiers = [(_get_value(segment, 3, 1, number), _get_value(segment, 3, 5, number)) for number in repeat_numbers]
    identifiers.sort(key=lambda identifier: identifier[1] not in ("MR", "MRN"))
    return next((value for value, _ in identifiers if value), _get_value(segment, 2))


def _extract_text(report: _Report) -> ExtractedText:
    segments = _list_valid_segments(report.content)
    embedded_segments = [segment for segment in segments if _is_embedded_document(segment)]
    with raise_unreadable_on((ValueError,), "a damaged HL7 message"):
        text = _format_observations(
            report.message, [segment for segment in segments if not _is_embedded_document(segment)]
        )
        attachments = [_parse_attachment(segment) for segment in embedded_segments]
    try:
        embedded_text, warning = extract_preferred_text(attachments)
    except UnreadableDocumentError:
        if not text.strip():
            raise
        return ExtractedText(text, MISSING_PART_WARNING)
    if "".join(text.split()) in "".join(embedded_text.split()):
        return ExtractedText(embedded_text, warning)
    return ExtractedText(f"{text}\n\n{embedded_text}".strip("\n"), warning)


def _list_valid_segments(content: list[Segment]) -> list[Segment]:
    """Omit each withdrawn OBX segment, with the NTE segments that comment on it."""
    segments = []
    is_withdrawn = False
    for segment in content:
        if str(segment[0]) == "OBX":
            is_withdrawn = bool(_get_observation_skip_reason(segment))
        if not is_withdrawn:
            segments.append(segment)
    return segments


def _is_embedded_document(segment: Segment) -> bool:
    return str(segment[0]) == "OBX" and _get_value(segment, 2) == "ED"


def _format_observations(message: Any, segments: list[Segment]) -> str:
    """Return a line per value. Observations are named if there are several, or if the value is not narrative."""
    groups = [(name, list(group)) for name, group in groupby(segments, _get_observation_name)]
    has_several_names = len({name for name, _ in groups if name}) > 1
    blocks = []
    for name, group in groups:
        values = [_format_value(message, segment) for segment in group]
        text = strip_markup("".join(values)) if is_markup(values[0]) else "\n".join(values)
        if name and (has_several_names or not _is_narrative(group[0])):
            text = f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"
        blocks.append(text)
    return sanitize_text("\n".join(blocks))


def _get_observation_name(segment: Segment) -> str:
    if str(segment[0]) != "OBX":
        return ""
    return _get_value(segment, 3, 2) or ("" if _is_narrative(segment) else _get_value(segment, 3))


def _format_value(message: Any, segment: Segment) -> str:
    field_number = 5 if str(segment[0]) == "OBX" else 3
    repetitions = list(map(str, segment[field_number])) if len(segment) > field_number else []
    if _is_narrative(segment):
        # Senders often leave ^ and & unescaped in text, so it is not split into components.
        return "\n".join(_unescape_text(message, repetition) for repetition in repetitions if repetition != NULL_VALUE)
    is_coded = _get_value(segment, 2) in ("CE", "CWE", "CNE")
    values = []
    for number in range(1, len(repetitions) + 1):
        components = [_get_value(segment, 5, component_number, number) for component_number in range(1, 5)]
        values.append(components[1] or components[0] if is_coded else "".join(components))
    return f"{', '.join(values)} {_get_value(segment, 6)}".rstrip()


def _unescape_text(message: Any, text: str) -> str:
    return str(message.unescape(text, HIGHLIGHT_ESCAPES))


def _parse_attachment(segment: Segment) -> Attachment:
    """Decode an ED value, whose components are the source, type, subtype, encoding and data."""
    subtype = _get_value(segment, 5, 3).lower()
    encoding = _get_value(segment, 5, 4).lower()
    content = _get_value(segment, 5, 5)
    decoders = {"base64": base64.b64decode, "hex": bytes.fromhex}
    data = decoders[encoding](content) if encoding in decoders else content.encode()
    default_type = "text/plain" if _get_value(segment, 5, 2).lower() in ("text", "tx") else f"application/{subtype}"
    return Attachment(MEDIA_TYPES_BY_SUBTYPE.get(subtype, default_type), data)


def _get_value(segment: Segment | None, field_number: int, component_number: int = 1, repeat_number: int = 1) -> str:
    """Return an unescaped component, or "" if it is absent or null."""
    try:
        value = segment.extract_field(1, field_number, repeat_number, component_number) if segment else ""
    except IndexError:
        return ""
    return "" if value == NULL_VALUE else str(value).strip()
