"""Choosing among the documents that a FHIR resource or an HL7 v2 message embeds."""

import io
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from chartreview.notes.formats import cda
from chartreview.notes.formats.base import ExtractedText, UnreadableDocumentError
from chartreview.notes.formats.documents import FORMATS_BY_MEDIA_TYPE, extract_attachment_text, parse_content_type
from chartreview.notes.formats.input_file import InputFile

MEDIA_TYPE_RANKS = {media_type: rank for rank, media_type in enumerate(FORMATS_BY_MEDIA_TYPE)}
MISSING_PART_WARNING = "Imported without an attachment that is only a link or cannot be read"


class Attachment(NamedTuple):
    content_type: str
    data: bytes
    """Empty if the attachment is only a link."""


def extract_preferred_text(attachments: Sequence[Attachment]) -> ExtractedText:
    """Return the text of the attachments with the preferred readable media type, or raise `UnreadableDocumentError`.

    Attachments of different types are renditions of one document. Attachments of the same type are its parts.
    """
    if len(attachments) == 1 and attachments[0].data:
        return _extract_text(attachments[0])
    parts_by_media_type = defaultdict(list)
    for attachment in attachments:
        media_type, _ = parse_content_type(attachment.content_type)
        parts_by_media_type[media_type].append(attachment)
    first_error = None
    for media_type in sorted(parts_by_media_type, key=lambda name: MEDIA_TYPE_RANKS.get(name, len(MEDIA_TYPE_RANKS))):
        parts = parts_by_media_type[media_type]
        try:
            texts = [_extract_text(part) for part in parts if part.data]
        except UnreadableDocumentError as error:
            first_error = first_error or error
            continue
        if any(text.strip() for text, _ in texts):
            warning = MISSING_PART_WARNING if len(texts) < len(parts) else max(warning for _, warning in texts)
            return ExtractedText("\n\n".join(text for text, _ in texts), warning)
    if first_error:
        raise first_error
    return ExtractedText("")


def _extract_text(attachment: Attachment) -> ExtractedText:
    if cda.ROOT_NAME.encode() in attachment.data:
        file = InputFile(io.BytesIO(attachment.data))
        if cda.can_read(file):
            return cda.read_record(file).extract_text()
    return extract_attachment_text(attachment.data, attachment.content_type)
