"""Files of FHIR resources, CDA documents or HL7 v2 messages, alone or several to an import."""

from collections.abc import Callable, Iterator, Sequence

from chartreview.notes.formats import cda, fhir, hl7_messages
from chartreview.notes.formats.base import RawTable, UnreadableDocumentError
from chartreview.notes.formats.clinical_records import ClinicalRecord, NumberedRecords, build_record_table
from chartreview.notes.formats.input_file import InputFile

FHIR = "FHIR"
CDA = "CDA"
HL7 = "HL7 v2"


def can_read(file: InputFile) -> bool:
    return bool(_detect_format(file))


def read_table(file: InputFile) -> RawTable:
    format_name = _detect_format(file)
    if format_name == CDA:
        cda.read_record(file).extract_text()  # raises its error, where a file among several would be skipped
    return build_record_table(format_name, RecordFiles([(format_name, lambda: file)], file.size))


def _detect_format(file: InputFile) -> str:
    """Return `FHIR`, `CDA`, `HL7`, or "" for any other file."""
    if cda.can_read(file):
        return CDA
    if hl7_messages.can_read(file):
        return HL7
    return FHIR if fhir.can_read(file) else ""


class RecordFiles:
    """A `RecordSource`. Each of `files` is a format name and a function that opens the file.

    The numbers of each file's records continue from the previous file's. `other_records` follow them.
    """

    def __init__(
        self,
        files: Sequence[tuple[str, Callable[[], InputFile]]],
        size: int,
        other_records: Sequence[ClinicalRecord] = (),
    ) -> None:
        self.size = size
        self._files = files
        self._other_records = other_records
        self._fhir_reader = fhir.FhirReader()
        self._file_index = 0
        self._file: InputFile | None = None

    def read_records(self) -> NumberedRecords:
        last_number = 0
        for index, (format_name, open_file) in enumerate(self._files):
            self._file_index = index
            self._file = open_file()
            offset = last_number
            for number, record in self._read_file(format_name, self._file):
                last_number = offset + number
                yield last_number, record
        yield from enumerate(self._other_records, last_number + 1)

    def needs_index(self) -> bool:
        if any(format_name != FHIR for format_name, _ in self._files):
            return True
        return fhir.has_related_resources(open_file() for _, open_file in self._files)

    def get_fraction_read(self) -> float:
        return (self._file_index + self._file.get_fraction_read()) / len(self._files) if self._file else 0

    def list_remarks(self) -> list[str]:
        return self._fhir_reader.list_remarks()

    def _read_file(self, format_name: str, file: InputFile) -> Iterator[tuple[int, ClinicalRecord]]:
        if format_name == FHIR:
            return self._fhir_reader.read_records(file)
        if format_name == HL7:
            return enumerate(hl7_messages.read_records(file), 1)
        try:
            record = cda.read_record(file)
        except UnreadableDocumentError as error:
            record = ClinicalRecord(skip_reason=error.skip_reason)
        return iter([(1, record)])
