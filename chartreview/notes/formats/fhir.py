"""FHIR DocumentReference and DiagnosticReport resources as JSON, from STU3 to R5. A URL is never fetched."""

import base64
import io
import re
import tempfile
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from math import inf
from typing import IO, Any

from chartreview.notes.formats import json_objects
from chartreview.notes.formats.attachments import Attachment, extract_preferred_text
from chartreview.notes.formats.base import ExtractedText
from chartreview.notes.formats.clinical_records import (
    CANCELLED_REASON,
    ENTERED_IN_ERROR_REASON,
    SUPERSEDED_REASON,
    ClinicalRecord,
    NumberedRecords,
    SkippedRecordError,
)
from chartreview.notes.formats.decoding import read_text_blocks, sanitize_text
from chartreview.notes.formats.fhir_elements import (
    NOTE_RESOURCE_TYPES,
    Resource,
    extract_id,
    get_string,
    list_attachments,
    list_elements,
    list_identifier_names,
    list_replaced_names,
    parse_version,
    read_metadata,
    resolve_contained,
    to_relative_url,
)
from chartreview.notes.formats.input_file import InputFile

BUNDLE_PATTERN = re.compile(r'"resourceType"\s*:\s*"Bundle"|"entry"\s*:\s*\[\s*\{\s*"(fullUrl|resource)"')
NOTE_RESOURCE_PATTERN = re.compile(r'"resourceType"\s*:\s*"(DocumentReference|DiagnosticReport|Binary|Bundle)"')
NEXT_LINK_PATTERN = re.compile(r'"relation"\s*:\s*"next"')
ID_PATTERN = re.compile(r'"id"\s*:\s*([^,}\s]{1,100})')
RELATION_PATTERN = re.compile(r'"(?:relatesTo|Binary|DELETE|DiagnosticReport)"')
MAX_MEMBER_LENGTH = 1000
"""The overlap between the blocks of text in which a short member of a JSON object is searched for."""
BASE64_WHITESPACE = b" \t\r\n"
SYNTHEA_SYSTEM = "github.com/synthetichealth/synthea"

REASONS_BY_STATUS = {
    "entered-in-error": ENTERED_IN_ERROR_REASON,
    "cancelled": CANCELLED_REASON,
    "superseded": SUPERSEDED_REASON,
    "deprecated": SUPERSEDED_REASON,
}
OTHER_RESOURCE_REASON = "Skipped for not being a DocumentReference or a DiagnosticReport"
LINK_ONLY_REASON = "Skipped for holding only a link to its text"
REPEATED_REPORT_REASON = "Skipped for being a DiagnosticReport that a DocumentReference repeats"
MALFORMED_REASON = "Skipped for having an attachment that is not valid Base64"
CONCLUSION_ONLY_WARNING = "Imported as its conclusion alone, because it holds only a link to the full report"
NEXT_PAGE_REMARK = "The Bundle links to a next page, which is not in this import. Download and import the other pages."
SYNTHEA_REMARK = "Synthea marks all but a patient’s last note as superseded. They are distinct notes, so all are read."


def can_read(file: InputFile) -> bool:
    if not json_objects.can_read(file):
        return False
    if _is_streamed_bundle(file):
        return True
    _, first_object = next(json_objects.read_objects(file), (0, {}))
    return "resourceType" in first_object


def mentions_resources(head: InputFile) -> bool:
    """Like `can_read`, for the truncated start of a file, which cannot be parsed."""
    return json_objects.can_read(head) and ('"resourceType"' in head.head_text or may_contain_notes(head))


def has_related_resources(files: Iterable[InputFile]) -> bool:
    """Return whether one resource in `files` may affect another. This is far faster than parsing them."""
    ids: set[str] = set()
    id_count = 0
    for file in files:
        remainder = ""
        for block in chain(read_text_blocks(file.stream), [","]):
            # No match contains a comma, so the text after the last one is searched with the next block.
            text, _, remainder = (remainder[-MAX_MEMBER_LENGTH:] + block).rpartition(",")
            new_ids = ID_PATTERN.findall(text)
            ids.update(new_ids)
            id_count += len(new_ids)
            if len(ids) < id_count or RELATION_PATTERN.search(text):
                return True
    return False


def may_contain_notes(file: InputFile) -> bool:
    """Return False for a file of a bulk export that holds another resource type."""
    return bool(NOTE_RESOURCE_PATTERN.search(file.head_text) or BUNDLE_PATTERN.search(file.head_text))


class FhirReader:
    """Reads the files of one import. Text can be extracted once all have been read, as it may be in any of them."""

    def __init__(self) -> None:
        self._binaries: dict[str, tuple[str, int, int]] = {}
        """The content type, offset and length in `_binary_file` of each Binary, by URL."""
        self._attachment_hashes: set[int] = set()
        self._is_indexed = False
        self._has_next_page = False
        self._has_last_page = False
        self._has_synthea_notes = False

    @cached_property
    def _binary_file(self) -> IO[bytes]:
        return tempfile.TemporaryFile()  # it has no name on disk, and is closed when it is collected

    def list_remarks(self) -> list[str]:
        remarks = [NEXT_PAGE_REMARK] if self._has_next_page and not self._has_last_page else []
        return [*remarks, SYNTHEA_REMARK] if self._has_synthea_notes else remarks

    def read_records(self, file: InputFile) -> NumberedRecords:
        if _is_streamed_bundle(file):
            blocks = self._watch_for_next_link(read_text_blocks(file.stream))
            entries = json_objects.stream_values(blocks, prefix="entry.item")
        else:
            entries = ((number, {"resource": resource}) for number, resource in json_objects.read_objects(file))
        last_number = 0
        for number, entry in entries:
            for record in self._parse_entry(entry):
                last_number = max(number, last_number + 1)  # a nested Bundle has several records
                yield last_number, record

    def _watch_for_next_link(self, blocks: Iterable[str]) -> Iterator[str]:
        has_next_link = False
        previous_end = ""
        for block in blocks:
            has_next_link = has_next_link or bool(NEXT_LINK_PATTERN.search(previous_end + block))
            previous_end = block[-MAX_MEMBER_LENGTH:]
            yield block
        self._add_page(has_next_link=has_next_link)

    def _add_page(self, *, has_next_link: bool) -> None:
        self._has_next_page |= has_next_link
        self._has_last_page |= not has_next_link

    def _parse_entry(self, entry: Any) -> Iterator[ClinicalRecord]:
        resource: Any = entry.get("resource") if isinstance(entry, dict) else None
        resource_type = get_string(resource, "resourceType")
        if resource_type in NOTE_RESOURCE_TYPES:
            yield self._parse_note(resource, get_string(entry, "fullUrl"))
        elif resource_type == "Binary":
            self._store_binary(resource, get_string(entry, "fullUrl"))
        elif resource_type == "Bundle":
            self._add_page(has_next_link="next" in list_elements(resource, "link.relation"))
            for inner_entry in list_elements(resource, "entry"):
                yield from self._parse_entry(inner_entry)
        elif get_string(entry, "request.method") == "DELETE":
            yield _parse_deletion(to_relative_url(get_string(entry, "request.url")))
        else:
            yield ClinicalRecord(skip_reason=OTHER_RESOURCE_REASON)

    def _parse_note(self, resource: Resource, full_url: str) -> ClinicalRecord:
        resource_id = get_string(resource, "id")
        if resource["resourceType"] == "DocumentReference" and not self._is_indexed:
            self._attachment_hashes.update(_hash_attachments(resource, list_attachments(resource)))
        replaced_names = list_replaced_names(resource) if "relatesTo" in resource else ()
        return ClinicalRecord(
            key=f"{resource['resourceType']}/{resource_id}" if resource_id else full_url,
            version=parse_version(resource),
            skip_reason=self._find_skip_reason(resource),
            list_aliases=lambda: [full_url, *list_identifier_names(resource)],
            replaced_names=replaced_names,
            replaced_note_ids=list(map(extract_id, replaced_names)),
            read_metadata=partial(read_metadata, resource),
            extract_text=partial(self._extract_text, resource),
        )

    def _find_skip_reason(self, resource: Resource) -> str:
        statuses = [resource.get("status"), resource.get("docStatus")]
        if "superseded" in statuses and SYNTHEA_SYSTEM in get_string(resource, "custodian.reference"):
            self._has_synthea_notes = True
            statuses.remove("superseded")
        for status, reason in REASONS_BY_STATUS.items():
            if status in statuses:
                return reason
        return ""

    def _extract_text(self, resource: Resource) -> ExtractedText:
        self._is_indexed = True
        elements = list_attachments(resource)
        # US Core has servers publish a report as both resource types.
        is_report = resource["resourceType"] == "DiagnosticReport"
        if is_report and not self._attachment_hashes.isdisjoint(_hash_attachments(resource, elements)):
            raise SkippedRecordError(REPEATED_REPORT_REASON)
        attachments = [self._load_attachment(resource, element) for element in elements]
        if any(attachment.data for attachment in attachments):
            return extract_preferred_text(attachments)
        if conclusion := get_string(resource, "conclusion"):
            return ExtractedText(sanitize_text(conclusion), CONCLUSION_ONLY_WARNING if attachments else "")
        if any(get_string(element, "url") for element in elements):
            raise SkippedRecordError(LINK_ONLY_REASON)
        return ExtractedText("")

    def _load_attachment(self, resource: Resource, element: Any) -> Attachment:
        content_type = get_string(element, "contentType")
        data = get_string(element, "data")
        url = get_string(element, "url")
        if not data and url:
            binary_type, data = self._load_binary(resource, url)
            if "charset" not in content_type.lower():
                content_type = binary_type or content_type
        try:
            return Attachment(
                content_type, base64.b64decode(data.encode().translate(None, BASE64_WHITESPACE), validate=True)
            )
        except ValueError:
            raise SkippedRecordError(MALFORMED_REASON) from None

    def _store_binary(self, binary: Resource, full_url: str) -> None:
        urls = [full_url, f"Binary/{get_string(binary, 'id')}"]
        if all(url in self._binaries for url in filter(None, urls)):
            return
        offset = self._binary_file.seek(0, io.SEEK_END)
        length = self._binary_file.write(get_string(binary, "data", "content").encode("ascii", "replace"))
        self._binaries |= dict.fromkeys(filter(None, urls), (get_string(binary, "contentType"), offset, length))

    def _load_binary(self, resource: Resource, url: str) -> tuple[str, str]:
        """Return the content type and the Base64 data of the Binary at `url`, or empty strings if it is not here."""
        if binary := resolve_contained(resource, url):
            return get_string(binary, "contentType"), get_string(binary, "data", "content")
        location = self._binaries.get(url) or self._binaries.get(to_relative_url(url))
        if not location:
            return "", ""
        content_type, offset, length = location
        self._binary_file.seek(offset)
        return content_type, self._binary_file.read(length).decode()


def _parse_deletion(relative_url: str) -> ClinicalRecord:
    note_id = extract_id(relative_url) if relative_url.startswith(NOTE_RESOURCE_TYPES) else ""
    return ClinicalRecord(relative_url, (inf, ""), CANCELLED_REASON, read_metadata=lambda: {"note_id": note_id})


def _is_streamed_bundle(file: InputFile) -> bool:
    """Return whether `file` is a Bundle that may be too large to parse whole."""
    is_object = file.head_text.lstrip().startswith("{")
    return is_object and not json_objects.has_complete_first_line(file) and bool(BUNDLE_PATTERN.search(file.head_text))


def _hash_attachments(resource: Resource, attachments: list[Any]) -> list[int]:
    patient_url = get_string(resource, "subject.reference")
    encounter_url = get_string(resource, "context.encounter.reference", "context.reference", "encounter.reference")
    contents = [get_string(attachment, "data", "url") for attachment in attachments]
    return [hash((patient_url, encounter_url, content)) for content in contents if content]
