"""The formats in which one file is the text of one note: alone, in a zip file or directory, or as an attachment."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from email.message import Message
from functools import lru_cache
from typing import NamedTuple

from chartreview.lib.exceptions import UserError
from chartreview.notes.columns import count_known_names
from chartreview.notes.formats.base import ExtractedText, RawTable, UnreadableDocumentError
from chartreview.notes.formats.decoding import decode_markup, decode_text, is_utf8, read_byte_blocks
from chartreview.notes.formats.input_file import ZIP_SIGNATURES, InputFile, get_total_member_size
from chartreview.notes.formats.markup import HTML_START_PATTERN, RTF_START_PATTERN, convert_html
from chartreview.notes.formats.rtf import convert_rtf_to_text
from chartreview.notes.formats.unsupported import identify_signature, reject_unsupported_format

MAX_DOCUMENT_BYTES = 50 * 2**20
MAX_DOCX_EXPANSION_BYTES = 20 * 2**20
"""Decompression may add this much to a Word document. Images hardly compress, so it limits the XML."""
# Markup, PDF, zip, gzip or a Unicode encoding. Plain text has no such start, and then needs no format detection.
SIGNATURE_PREFILTER = re.compile(rb"\s*[<{%]|PK|\x1f\x8b|[\xef\xfe\xff]|.?\x00", re.DOTALL)
DOCX_MAIN_PART_PATTERN = re.compile(r"word/document\d*\.xml")
HTML_CELL_PATTERN = re.compile(r"<t[dh]\b[^<>]*>([^<>]*)", re.IGNORECASE)
HTML_ROW_END_PATTERN = re.compile(r"</tr>", re.IGNORECASE)


class DocumentFormat(NamedTuple):
    name: str
    extract_text: Callable[[bytes, str], ExtractedText]
    """Takes the content and its declared charset, which is "" if there is none."""
    has_signature: Callable[[InputFile], bool]
    suffixes: list[str]
    media_types: list[str]


def _extract_plain_text(data: bytes, charset: str) -> ExtractedText:
    return ExtractedText(decode_text(data, charset))


def _extract_html(data: bytes, charset: str) -> ExtractedText:
    return ExtractedText(convert_html(decode_markup(data, charset)))


def _extract_rtf(data: bytes, charset: str) -> ExtractedText:
    # RTF declares its own code pages, which apply to any byte above 127.
    has_code_page_bytes = data.startswith(b"{") and not is_utf8(data)
    rtf = data.decode("ascii", "surrogateescape") if has_code_page_bytes else decode_text(data, charset)
    return ExtractedText(convert_rtf_to_text(rtf) if RTF_START_PATTERN.match(rtf) else rtf)


def _extract_docx(data: bytes, _charset: str) -> ExtractedText:
    from chartreview.notes.formats.word import convert_docx_to_text

    archive = InputFile(io.BytesIO(data)).archive
    if archive and get_total_member_size(archive) - len(data) > MAX_DOCX_EXPANSION_BYTES:
        description = f"a Word document that unpacks to more than {MAX_DOCX_EXPANSION_BYTES // 2**20} MB"
        raise UnreadableDocumentError(description, "Save it as plain text.")
    return ExtractedText(convert_docx_to_text(data))


def _extract_pdf(data: bytes, _charset: str) -> ExtractedText:
    from chartreview.notes.formats.pdf import extract_pdf_text

    return extract_pdf_text(data)


def _is_docx(file: InputFile) -> bool:
    return file.archive is not None and any(map(DOCX_MAIN_PART_PATTERN.fullmatch, file.archive.namelist()))


PLAIN_TEXT = DocumentFormat("Text", _extract_plain_text, lambda _: False, ["", ".txt", ".text", ".md"], ["text/plain"])
HTML = DocumentFormat(
    "HTML",
    _extract_html,
    lambda file: bool(HTML_START_PATTERN.match(file.signature_text)),
    [".html", ".htm", ".xhtml"],
    ["text/html", "application/xhtml+xml"],
)
# In order of preference, for a note that comes in several formats.
DOCUMENT_FORMATS = [
    PLAIN_TEXT,
    HTML,
    DocumentFormat(
        "RTF",
        _extract_rtf,
        lambda file: bool(RTF_START_PATTERN.match(file.signature_text)),
        [".rtf"],
        ["text/rtf", "application/rtf"],
    ),
    DocumentFormat(
        "Word",
        _extract_docx,
        _is_docx,
        [".docx"],
        ["application/vnd.openxmlformats-officedocument.wordprocessingml.document"],
    ),
    DocumentFormat(
        "PDF",
        _extract_pdf,
        lambda file: file.signature_text.lstrip().startswith("%PDF-"),
        [".pdf"],
        ["application/pdf"],
    ),
]

FORMATS_BY_SUFFIX = {suffix: entry for entry in DOCUMENT_FORMATS for suffix in entry.suffixes}
FORMATS_BY_MEDIA_TYPE = {media_type: entry for entry in DOCUMENT_FORMATS for media_type in entry.media_types}


def can_read(file: InputFile) -> bool:
    return _detect_format(file) is not None


def read_table(file: InputFile) -> RawTable:
    """Return a table whose only row is the document."""
    document_format = _detect_format(file) or PLAIN_TEXT
    if document_format is HTML and _is_table_export(file.signature_text):
        raise UserError("This is a table that was saved as a web page. Save it as xlsx or CSV.")
    text, warning = extract_document_text(read_document_bytes(file), document_format)
    table = RawTable(document_format.name, ["text"], iter([(1, [text])]), lambda: 1)
    if warning:
        table.skipped.add(warning, 1)
    return table


def extract_document_text(data: bytes, declared_format: DocumentFormat, charset: str = "") -> ExtractedText:
    """Return the text of `data`, whose signature outranks `declared_format`, or raise `UnreadableDocumentError`."""
    document_format = declared_format
    try:
        if SIGNATURE_PREFILTER.match(data) or len(data) > MAX_DOCUMENT_BYTES or identify_signature(data):
            file = InputFile(io.BytesIO(data))
            reject_unsupported_format(file)
            document_format = _detect_format(file) or declared_format
            data = read_document_bytes(file)
        if document_format is PLAIN_TEXT and data.startswith(ZIP_SIGNATURES):
            raise UnreadableDocumentError("a zip file or a workbook, where a document is expected")
        return document_format.extract_text(data, charset)
    except UnreadableDocumentError:
        raise
    except Exception:  # the parsers propagate any exception, and its message can quote note text
        article = "an" if document_format.name in ("HTML", "RTF") else "a"
        description = f"{article} {document_format.name} file that is damaged or too complex"
        raise UnreadableDocumentError(description) from None


def extract_attachment_text(data: bytes, content_type: str) -> ExtractedText:
    """Return the text of `data`, given a MIME `content_type` such as "text/plain; charset=ISO-8859-2"."""
    media_type, charset = parse_content_type(content_type)
    if media_type not in FORMATS_BY_MEDIA_TYPE and not _has_document_signature(data):
        raise UnreadableDocumentError("an attachment that is not text, HTML, RTF, Word, PDF or CDA")
    return extract_document_text(data, FORMATS_BY_MEDIA_TYPE.get(media_type, PLAIN_TEXT), charset)


@lru_cache
def parse_content_type(content_type: str) -> tuple[str, str]:
    """Return the media type and the charset, which is "" if none is declared."""
    message = Message()
    message["Content-Type"] = content_type
    return message.get_content_type(), message.get_content_charset("")


def _detect_format(file: InputFile) -> DocumentFormat | None:
    return next((entry for entry in DOCUMENT_FORMATS if entry.has_signature(file)), None)


def _has_document_signature(data: bytes) -> bool:
    with suppress(UserError):
        return can_read(InputFile(io.BytesIO(data)))
    return False


def _is_table_export(html: str) -> bool:
    """Return whether the first table row of `html` is a header of known column names, one of them for text."""
    cells = HTML_CELL_PATTERN.findall(HTML_ROW_END_PATTERN.split(html, maxsplit=1)[0])
    return count_known_names(cells) > 1 and any("_" in cell or cell.strip().lower() == "text" for cell in cells)


def read_document_bytes(file: InputFile) -> bytes:
    data = bytearray()
    for block in read_byte_blocks(file.stream):
        data += block
        if len(data) > MAX_DOCUMENT_BYTES:
            raise UnreadableDocumentError(f"a document of more than {MAX_DOCUMENT_BYTES // 2**20} MB", "Split it.")
    return bytes(data)
