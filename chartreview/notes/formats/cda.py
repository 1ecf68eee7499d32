"""HL7 CDA release 2 documents. Only the narrative is read, which is what the author saw and signed."""

import base64
import re
from functools import partial
from html import escape
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from chartreview.lib.exceptions import UserError
from chartreview.notes.formats.base import ExtractedText, UnreadableDocumentError, raise_unreadable_on
from chartreview.notes.formats.clinical_records import ClinicalRecord, convert_hl7_timestamp
from chartreview.notes.formats.decoding import decode_markup
from chartreview.notes.formats.documents import extract_attachment_text, read_document_bytes
from chartreview.notes.formats.input_file import InputFile
from chartreview.notes.formats.markup import convert_html

ROOT_NAME = "ClinicalDocument"
ROOT_PATTERN = re.compile(
    rf"\s*+(?:<\?[^>]*+>\s*+|<!--(?>.*?-->)\s*+)*+<(?:!DOCTYPE\s+)?(?:[\w.-]+:)?{ROOT_NAME}\b", re.DOTALL
)
MAX_ELEMENTS = 500_000
SOCIAL_SECURITY_NUMBER_ROOT = "2.16.840.1.113883.4.1"
HTML_TAGS = {
    "title": "div",
    "text": "div",
    "paragraph": "div",
    "item": "li",
    "caption": "div",
    "footnote": "div",
    **{tag: tag for tag in ("sup", "table", "thead", "tbody", "tfoot", "tr", "th", "td")},
}


def can_read(file: InputFile) -> bool:
    return bool(ROOT_PATTERN.match(file.signature_text))


def read_record(file: InputFile) -> ClinicalRecord:
    """Parse the document in `file`, or raise `UnreadableDocumentError`."""
    document = _parse_xml(read_document_bytes(file))
    document_name = _format_identifier(document.find("{*}id"))
    set_name = _format_identifier(document.find("{*}setId"))
    version = _get_attribute(document, "{*}versionNumber", "value")
    has_version = bool(set_name and re.fullmatch(r"[0-9]{1,9}", version))
    replaced_ids = document.findall("{*}relatedDocument[@typeCode='RPLC']/{*}parentDocument/{*}id")
    metadata = _read_metadata(document)
    # Some programs give all documents one id, so two are versions only if they are also of one patient.
    scope = metadata["patient_id"]
    return ClinicalRecord(
        key=f"{scope} {set_name}" if has_version else "",
        version=(int(version) if has_version else 0, ""),
        list_aliases=lambda: [f"{scope} {document_name}"] if document_name else [],
        replaced_names=[f"{scope} {_format_identifier(element)}" for element in replaced_ids],
        replaced_note_ids=[_get_first_id([element]) for element in replaced_ids],
        read_metadata=lambda: metadata,
        extract_text=partial(_extract_text, document),
    )


def _parse_xml(data: bytes) -> Element:
    if data.count(b"<") > 2 * MAX_ELEMENTS:
        raise UnreadableDocumentError(f"a CDA document of more than {MAX_ELEMENTS:,} elements")
    try:
        return fromstring(decode_markup(data).lstrip(), forbid_dtd=True)
    except DefusedXmlException:
        raise UnreadableDocumentError("a CDA document with a DTD", "Remove its DOCTYPE declaration.") from None
    except ParseError, UserError:
        raise UnreadableDocumentError("a CDA document that is not well-formed XML") from None


def _read_metadata(document: Element) -> dict[str, str]:
    patient_ids = document.findall("{*}recordTarget/{*}patientRole/{*}id")
    patient_ids.sort(key=lambda element: element.get("root") == SOCIAL_SECURITY_NUMBER_ROOT)
    title = " ".join(document.findtext("{*}title", "").split())
    timestamp = _get_attribute(document, "{*}effectiveTime", "value")
    return {
        "note_id": _get_first_id(document.findall("{*}id")),
        "patient_id": _get_first_id(patient_ids),
        "encounter_id": _get_first_id(document.findall("{*}componentOf/{*}encompassingEncounter/{*}id")),
        "written_at": convert_hl7_timestamp(timestamp or _get_attribute(document, "{*}author/{*}time", "value")),
        "note_type": _get_attribute(document, "{*}code", "displayName") or title,
        "description": title,
    }


def _extract_text(document: Element) -> ExtractedText:
    with raise_unreadable_on((ValueError, RecursionError), "a damaged CDA document"):
        if (body := document.find("{*}component/{*}nonXMLBody/{*}text")) is not None:
            return _extract_embedded_text(body)
        sections = document.findall("{*}component/{*}structuredBody/{*}component/{*}section")
        html = "".join(map(_convert_section, sections))
        return ExtractedText(convert_html(f"<body>{html}</body>"))


def _extract_embedded_text(body: Element) -> ExtractedText:
    content = "".join(body.itertext()).strip()
    media_type = body.get("mediaType", "text/plain")
    if body.get("compression"):
        raise UnreadableDocumentError("a CDA document with a compressed body")
    if body.get("representation") != "B64":
        return extract_attachment_text(content.encode(), media_type)
    charset = body.get("charset")
    return extract_attachment_text(
        base64.b64decode(content), f"{media_type}; charset={charset}" if charset else media_type
    )


def _convert_section(section: Element) -> str:
    """Return the title, the narrative block and the subsections of `section` as HTML."""
    blocks = [*section.findall("{*}title"), *section.findall("{*}text")]
    subsections = section.findall("{*}component/{*}section")
    return f"<div>{''.join(map(_convert_narrative, blocks))}</div><br>{''.join(map(_convert_section, subsections))}"


def _convert_narrative(element: Element) -> str:
    name = element.tag.rpartition("}")[2]
    if name == "br":
        return "<br>"
    if element.get("revised") == "delete":
        return ""
    tag = HTML_TAGS.get(name, "span")
    if name == "list":
        tag = "ol" if element.get("listType") == "ordered" else "ul"
    content = escape(element.text or "")
    content += "".join(_convert_narrative(child) + escape(child.tail or "") for child in element)
    # A narrative with no markup is a dictated report, whose line breaks separate its statements.
    if name == "text" and len(element) == 0:
        content = content.strip().replace("\n", "<br>")
    return f"<{tag}>{content}</{tag}>"


def _get_attribute(parent: Element, path: str, name: str) -> str:
    element = parent.find(path)
    return "" if element is None else element.get(name, "")


def _get_first_id(elements: list[Element]) -> str:
    """Return the first extension, or else the first root, which is then a whole identifier such as a UUID."""
    known_ids = [element for element in elements if not element.get("nullFlavor")]
    values = [element.get(attribute, "") for attribute in ("extension", "root") for element in known_ids]
    return next(filter(None, values), "")


def _format_identifier(element: Element | None) -> str:
    if element is None or element.get("nullFlavor"):
        return ""
    return f"{element.get('root', '')}|{element.get('extension', '')}"
