"""The text layer and the form fields of a PDF document. This module is slow to import."""

import io
import logging
import re
import unicodedata
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

from django.conf import settings
from pypdf import PageObject, PdfReader, apply_configuration, mult

from chartreview.notes.formats.base import ExtractedText, UnreadableDocumentError
from chartreview.notes.formats.visible_text import format_checkbox, get_superscript_prefix, trim_whitespace

MAX_PAGES = 2000
MAX_OPERATORS = 2_000_000
MAX_STREAM_BYTES = 10 * 2**20
MAX_CONTENT_BYTES = 50 * 2**20
MAX_STAMP_LENGTH = 100
"""A page with a page-sized image and at most this many characters is a scan with a fax header or a page number."""
MIN_SCAN_PIXELS = 500_000
MAX_RUN_GAP = 100
MAX_SUPERSCRIPT_LENGTH = 4
# As fractions of the height of the preceding text.
MAX_SUPERSCRIPT_SCALE = 0.9
MIN_SUPERSCRIPT_RISE = 0.2
MAX_SUPERSCRIPT_RISE = 0.7
LIGATURE_PATTERN = re.compile("[\ufb00-\ufb06]")
PUSH_BUTTON_FLAG = 1 << 16
RADIO_BUTTON_FLAG = 1 << 15
SCANNED_PAGES_WARNING = "Imported without its scanned pages, which have no text layer"

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings can quote the document

type Matrix = list[float]


class _Run(NamedTuple):
    text: str
    baseline: float
    height: float


def extract_pdf_text(data: bytes) -> ExtractedText:
    """Raise `UnreadableDocumentError` for a scan. Any other exception means that `data` is damaged."""
    with apply_configuration(
        zlib_maximum_output_length=MAX_STREAM_BYTES,
        lzw_maximum_output_length=MAX_STREAM_BYTES,
        run_length_maximum_output_length=MAX_STREAM_BYTES,
        brotli_maximum_output_length=MAX_STREAM_BYTES,
        array_based_stream_maximum_output_length=MAX_STREAM_BYTES,
        jbig2dec_binary=None,
    ):
        reader = PdfReader(io.BytesIO(data))
        if reader.is_encrypted and not reader.decrypt(""):
            raise UnreadableDocumentError("a PDF with a password", "Save it without one.")
        page_texts = _extract_page_texts(reader)
        scanned_page_count = sum(map(_is_scanned, reader.pages, page_texts, strict=True))
        field_lines = list(filter(None, map(_format_field, (reader.get_fields() or {}).values())))
    text = trim_whitespace("\n".join([*page_texts, *field_lines]))
    if not text.strip() or scanned_page_count == len(page_texts):
        raise UnreadableDocumentError("a PDF with no text layer, such as a scan", "Run OCR on it first.")
    text = LIGATURE_PATTERN.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    return ExtractedText(text, SCANNED_PAGES_WARNING if scanned_page_count else "")


def _extract_page_texts(reader: PdfReader) -> list[str]:
    # Pages and forms can share one stream, so the limits count each use of it.
    operator_counter = count(1)
    content_size = 0
    text_length = 0

    def count_operator(_operator: bytes, operands: list[Any], *_matrices: Any) -> None:
        nonlocal text_length
        text_length += _get_string_length(operands)
        if next(operator_counter) > MAX_OPERATORS or text_length > 2 * settings.MAX_NOTE_LENGTH:
            raise ValueError("the content streams exceed MAX_OPERATORS or MAX_NOTE_LENGTH")

    if len(reader.pages) > MAX_PAGES:
        raise UnreadableDocumentError(f"a PDF of more than {MAX_PAGES:,} pages", "Split it into notes.")
    texts = []
    for page in reader.pages:
        contents = page.get_contents()
        content_size += 0 if contents is None else len(contents.get_data())
        if content_size > MAX_CONTENT_BYTES:
            raise ValueError("the content streams exceed MAX_CONTENT_BYTES")
        texts.append(_extract_page_text(page, count_operator))
    return texts


def _extract_page_text(page: PageObject, on_operator: Callable[..., None]) -> str:
    runs: list[_Run] = []

    def add_run(text: str, page_matrix: Matrix, text_matrix: Matrix, _font: Any, font_size: float) -> None:
        if text.strip():
            matrix = mult(text_matrix, page_matrix)
            runs.append(_Run(text.strip(), baseline=matrix[5], height=abs(font_size * matrix[3])))

    return _mark_superscripts(page.extract_text(visitor_operand_before=on_operator, visitor_text=add_run), runs)


def _mark_superscripts(text: str, runs: list[_Run]) -> str:
    """Put a caret before each of `runs` that is a superscript. `text` holds them in order."""
    parts: list[str] = []
    position = 0
    previous = None
    for run in runs:
        start = text.find(run.text, position, position + len(run.text) + MAX_RUN_GAP)
        if start < 0:
            continue
        is_superscript = previous is not None and _is_superscript(run, previous)
        prefix = get_superscript_prefix(run.text) if is_superscript else ""
        gap = text[position:start]
        parts += (gap.rstrip() + prefix if prefix else gap, run.text)
        position = start + len(run.text)
        previous = run
    return "".join(parts) + text[position:]


def _is_superscript(run: _Run, previous: _Run) -> bool:
    if len(run.text) > MAX_SUPERSCRIPT_LENGTH or run.height >= MAX_SUPERSCRIPT_SCALE * previous.height:
        return False
    return MIN_SUPERSCRIPT_RISE < (run.baseline - previous.baseline) / previous.height < MAX_SUPERSCRIPT_RISE


def _get_string_length(operand: object) -> int:
    if isinstance(operand, list):
        return sum(map(_get_string_length, operand))
    return len(operand) if isinstance(operand, str | bytes) else 0


def _is_scanned(page: PageObject, text: str) -> bool:
    if len(text.strip()) > MAX_STAMP_LENGTH:
        return False
    resources: Any = page["/Resources"] if "/Resources" in page else {}
    objects = [item.get_object() for item in resources["/XObject"].values()] if "/XObject" in resources else []
    if not text.strip():
        return bool(objects) or bool(page.images)
    images = [item for item in objects if item.get("/Subtype") == "/Image"]
    return any(image["/Width"] * image["/Height"] >= MIN_SCAN_PIXELS for image in images)


def _format_field(field: Any) -> str:
    """Return a line for a form field, whose value is not part of the text layer, or "" if it has no value."""
    label = field.get("/TU") or field.get("/T") or ""
    value = field.get("/V") or ""
    flags = field.get("/Ff") or 0
    match field.get("/FT"):
        case "/Btn" if flags & RADIO_BUTTON_FLAG:
            return f"{label}: {value.removeprefix('/')}" if value not in ("", "/Off") else ""
        case "/Btn" if not flags & PUSH_BUTTON_FLAG:
            return f"{format_checkbox(value not in ('', '/Off'))} {label}"
        case "/Tx" | "/Ch" if value:
            return f"{label}: {', '.join(value) if isinstance(value, list) else value}"
    return ""
