"""A table of the valid notes among FHIR resources, CDA documents or HL7 v2 reports.

A record can be replaced or withdrawn by any other, so the input may be read twice: first to index the records, and then
for their text. Memory grows with the number of records, but not with their length.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Protocol

from chartreview.notes.formats.base import ExtractedText, NumberedRows, RawTable, UnreadableDocumentError, format_cell
from chartreview.notes.formats.decoding import sanitize_text, validate_uncompressed_size
from chartreview.notes.models import compute_digest

METADATA_COLUMNS = ("patient_id", "encounter_id", "written_at", "note_type", "status", "author", "description")
SAMPLED_RECORD_COUNT = 5000
GENERATED_ID_LENGTH = 16
HL7_TIMESTAMP_PATTERN = re.compile(r"(\d{4})(\d\d)?(\d\d)?(\d\d)?(\d\d)?(\d\d(?:\.\d+)?)?([+-]\d\d)?(\d\d)?")
ISO_DATE_LENGTH = len("2024-03-10")

SUPERSEDED_REASON = "Skipped for being superseded"
REPLACED_REASON = "Skipped for being replaced by another document"
EARLIER_VERSION_REASON = "Skipped for being an earlier version or a repeat of a note"
ENTERED_IN_ERROR_REASON = "Skipped for being entered in error"
CANCELLED_REASON = "Skipped for being cancelled or deleted"
NO_PATIENT_REASON = "Skipped for naming no patient"
NO_TEXT_REASON = "Skipped for having no text"
VOID_REASONS = (ENTERED_IN_ERROR_REASON, CANCELLED_REASON)
"""A record that is skipped for one of these reasons replaces no other."""
WITHDRAWAL_REASONS = (*VOID_REASONS, SUPERSEDED_REASON, REPLACED_REASON)

type Version = tuple[float, str]
"""A version number and a timestamp. The greater version is the later."""


@dataclass(slots=True)
class ClinicalRecord:
    """One version of one note, or an entry of the input that is not a note."""

    key: str = ""
    """Equal for all versions of a note, and "" if the record has no identifier."""
    version: Version = (0, "")
    skip_reason: str = ""
    """Why the record is not imported. If it is the latest version with its `key`, no other version is."""
    list_aliases: Callable[[], Sequence[str]] = tuple
    """Returns the names besides `key` by which another record can replace this one."""
    replaced_names: Sequence[str] = ()
    replaced_note_ids: Sequence[str] = ()
    """The note ids that an earlier import would have given the records in `replaced_names`."""
    read_metadata: Callable[[], dict[str, str]] = dict
    """Returns `note_id` and any of `METADATA_COLUMNS`."""
    extract_text: Callable[[], ExtractedText] = field(default=lambda: ExtractedText(""))
    """Raises `UnreadableDocumentError` or `SkippedRecordError`."""


class SkippedRecordError(Exception):
    """Its argument is the reason for `SkippedRows`."""


type NumberedRecords = Iterator[tuple[int, ClinicalRecord]]


class RecordSource(Protocol):
    """The input of `build_record_table`."""

    size: int
    """In bytes, before decompression."""

    def read_records(self) -> NumberedRecords:
        """Yield every record from the start, with ascending numbers."""

    def needs_index(self) -> bool:
        """Return False only if no record can affect another, so that one pass is enough."""

    def get_fraction_read(self) -> float: ...

    def list_remarks(self) -> list[str]:
        """Return the remarks on the records that have been read."""


class _RecordIndex:
    """Which records are outdated by others."""

    def __init__(self, records: Iterable[tuple[int, ClinicalRecord]]) -> None:
        self._latest_ranks: dict[str, tuple[Version, bool, int]] = {}
        self._replacing_numbers: dict[str, int] = {}
        for number, record in records:
            if record.key:
                rank = (record.version, bool(record.skip_reason), number)
                self._latest_ranks[record.key] = max(rank, self._latest_ranks.get(record.key, rank))
            if record.replaced_names and record.skip_reason not in VOID_REASONS:
                self._replacing_numbers |= dict.fromkeys(filter(None, record.replaced_names), number)

    def find_skip_reason(self, number: int, record: ClinicalRecord) -> str:
        if record.skip_reason:
            return record.skip_reason
        # Versions can share an identifier, so a replacement does not replace itself.
        names = (record.key, *record.list_aliases()) if self._replacing_numbers else ()
        if any(self._replacing_numbers.get(name, number) != number for name in names):
            return REPLACED_REASON
        if record.key in self._latest_ranks and self._latest_ranks[record.key][-1] != number:
            return EARLIER_VERSION_REASON
        return ""


def build_record_table(format_name: str, source: RecordSource) -> RawTable:
    """Return a table with one row per valid note. It has a patient column if any note names a patient."""
    has_patients = any(record.read_metadata().get("patient_id") for _, record in source.read_records())
    columns = [column for column in METADATA_COLUMNS if has_patients or column != "patient_id"]

    def read_rows() -> NumberedRows:
        if table.is_sampled:
            index = _RecordIndex(islice(source.read_records(), SAMPLED_RECORD_COUNT))
            table.add_remarks(source.list_remarks())
        else:
            index = _RecordIndex(source.read_records() if source.needs_index() else ())
        used_ids: set[str] = set()
        total_length = 0
        for number, record in table.limit_sample_time(source.read_records()):
            skip_reason = index.find_skip_reason(number, record)
            for withdrawn_id in _list_withdrawn_ids(record, skip_reason):
                table.withdrawn_ids.setdefault(sanitize_text(withdrawn_id), number)
            try:
                metadata, (text, warning) = _read_note(record, skip_reason, has_patients)
            except SkippedRecordError as error:
                table.skipped.add(str(error), number)
                continue
            if warning:
                table.skipped.add(warning, number)
            total_length += len(text)
            validate_uncompressed_size(total_length, source.size)
            note_id = _choose_note_id(record, metadata, text, used_ids)
            used_ids.add(note_id)
            yield number, [*map(sanitize_text, [note_id, *(metadata.get(column, "") for column in columns)]), text]
        table.add_remarks(source.list_remarks())
        for note_id in used_ids.intersection(table.withdrawn_ids):  # a valid version has the same id
            del table.withdrawn_ids[note_id]

    table = RawTable(
        format_name, ["note_id", *columns, "text"], read_rows(), source.get_fraction_read, has_iso_dates=True
    )
    return table


def choose_timestamp(candidates: Iterable[str]) -> str:
    """Return the first ISO 8601 timestamp of `candidates` that has a day, or else the first that is not empty."""
    partial_timestamp = ""
    for timestamp in candidates:
        if len(timestamp) >= ISO_DATE_LENGTH:
            return timestamp
        partial_timestamp = partial_timestamp or timestamp
    return partial_timestamp


def convert_hl7_timestamp(value: str) -> str:
    """Return a timestamp such as 202403102100-0800 in ISO 8601, with the same precision. Return any other as it is."""
    match = HL7_TIMESTAMP_PATTERN.fullmatch(value.strip())
    if not match:
        return value
    year, month, day, hour, minute, second, offset_hours, offset_minutes = match.groups()
    date = "-".join(filter(None, (year, month, day)))
    if not hour:
        return date
    time = ":".join(filter(None, (hour, minute, second)))
    offset = f"{offset_hours}:{offset_minutes or '00'}" if offset_hours else ""
    return f"{date}T{time}{offset}"


def _list_withdrawn_ids(record: ClinicalRecord, skip_reason: str) -> Sequence[str]:
    """Return the ids of the notes that `record` replaces, and its own id if `skip_reason` makes it invalid."""
    replaced_ids = () if skip_reason in VOID_REASONS else record.replaced_note_ids
    if skip_reason in WITHDRAWAL_REASONS:
        return [*replaced_ids, record.read_metadata().get("note_id", "")]
    return replaced_ids


def _read_note(record: ClinicalRecord, skip_reason: str, needs_patient: bool) -> tuple[dict[str, str], ExtractedText]:
    if skip_reason:
        raise SkippedRecordError(skip_reason)
    try:
        extracted_text = record.extract_text()
    except UnreadableDocumentError as error:
        raise SkippedRecordError(error.skip_reason) from None
    if not extracted_text.text.strip():
        raise SkippedRecordError(NO_TEXT_REASON)
    metadata = record.read_metadata()
    if needs_patient and not metadata.get("patient_id"):
        raise SkippedRecordError(NO_PATIENT_REASON)
    return metadata, extracted_text


def _choose_note_id(record: ClinicalRecord, metadata: dict[str, str], text: str, used_ids: set[str]) -> str:
    """Return the record's own id. If it has none, or a different note has used it, append a digest of the record."""
    note_id = metadata.get("note_id", "")
    if note_id and note_id not in used_ids:
        return note_id
    digest = compute_digest(format_cell([record.key, metadata, text]))[:GENERATED_ID_LENGTH]
    return f"{note_id}-{digest}" if note_id else digest
