"""Zip files and directories: of documents that are one note each, or of FHIR, CDA and HL7 v2 files."""

import io
import re
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import filterfalse, islice
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.formats import cda, fhir, hl7_messages
from chartreview.notes.formats.base import ExtractedText, NumberedRows, RawTable, UnreadableDocumentError, format_cell
from chartreview.notes.formats.clinical_records import ClinicalRecord, build_record_table
from chartreview.notes.formats.decoding import BLOCK_SIZE, validate_uncompressed_size
from chartreview.notes.formats.documents import FORMATS_BY_SUFFIX, MAX_DOCUMENT_BYTES, extract_document_text
from chartreview.notes.formats.input_file import HEAD_TEXT_BLOCKS, InputFile, reject_damaged_zip
from chartreview.notes.formats.record_files import CDA, FHIR, HL7, RecordFiles
from chartreview.notes.formats.unsupported import SIGNATURE_BYTES, identify_signature

HEAD_BYTES = 2 * HEAD_TEXT_BLOCKS * BLOCK_SIZE
RECORD_SUFFIXES = (".json", ".jsonl", ".ndjson", ".xml", ".cda", ".ccd", ".ccda", ".hl7", ".er7", ".dat", ".msg")
# The names of files that describe an export.
AUXILIARY_STEM_PATTERN = re.compile(r"(.*[\W_])?(read_?me|logs?|manifest|licen[cs]e)|index|metadata", re.IGNORECASE)
DOCUMENT_KINDS = "text, RTF, HTML, Word or PDF"
NOT_A_DOCUMENT_REASON = f"Skipped for not being a {DOCUMENT_KINDS} file"
MIXED_FILES_REMARK = f"A {DOCUMENT_KINDS} file names no patient, so each counts as its own patient."


class _Container(NamedTuple):
    """A zip file or a directory."""

    kind: str
    names: list[str]
    read_file: Callable[[str, int], bytes]
    """Takes a name and a size limit, and returns at most that many bytes of the file."""
    open_file: Callable[[str], IO[bytes]]
    size: int


def can_read(file: InputFile) -> bool:
    return file.archive is not None


def read_table(file: InputFile) -> RawTable:
    archive = file.archive
    assert archive is not None

    def read_file(name: str, max_size: int) -> bytes:
        with reject_damaged_zip(), archive.open(name) as member:
            return member.read(max_size)

    names = _list_member_names(archive)
    return _read_container(_Container("Zip", names, read_file, partial(_extract_member, archive), file.size))


def read_directory(directory: Path) -> RawTable:
    def read_file(name: str, max_size: int) -> bytes:
        with (directory / name).open("rb") as file:
            return file.read(min(max_size, (directory / name).stat().st_size))

    names = sorted(_iterate_file_names(directory))
    size = sum((directory / name).stat().st_size for name in names)
    return _read_container(_Container("Folder", names, read_file, lambda name: (directory / name).open("rb"), size))


def unwrap_single_table(file: InputFile) -> InputFile:
    """If `file` is a zip file of a single table, return that table. Otherwise return `file`."""
    if file.archive is None or "[Content_Types].xml" in file.archive.namelist():  # the latter is an Office file
        return file
    name = _find_single_table_name(_list_member_names(file.archive))
    return InputFile(_extract_member(file.archive, name)) if name else file


def find_single_table(directory: Path) -> Path | None:
    """Return the only file in `directory` besides logs and the like, unless it is a document."""
    name = _find_single_table_name(list(_iterate_file_names(directory)))
    return directory / name if name else None


def _find_single_table_name(names: list[str]) -> str | None:
    candidates = list(islice(filterfalse(_is_auxiliary, names), 2)) or names
    return candidates[0] if len(candidates) == 1 and not _is_document(candidates[0]) else None


def _read_container(container: _Container) -> RawTable:
    record_formats = _detect_record_formats(container)
    if any(record_formats.values()):
        return _build_record_table(container, record_formats)
    if not any(map(_is_document, container.names)):
        suffixes = [suffix for suffix, _ in Counter(map(_get_suffix, container.names)).most_common(3)]
        # Only a suffix of letters is quoted, since the rest of a file's name can identify a patient.
        listed_suffixes = ", ".join(suffix for suffix in suffixes if re.fullmatch(r"\.[a-z][a-z0-9]{1,7}", suffix))
        contents = f" It has {listed_suffixes} files. Import one table at a time." if listed_suffixes else ""
        raise UserError(f"There are no {DOCUMENT_KINDS} files in it, and no FHIR, CDA or HL7 v2 notes.{contents}")
    return _build_document_table(container)


def _detect_record_formats(container: _Container) -> dict[str, str]:
    """Return the format of each FHIR, CDA or HL7 file by name. It is "" for FHIR resources that are not notes."""
    candidates = [name for name in container.names if _get_suffix(name) in RECORD_SUFFIXES]
    # HL7 messages are often saved as .txt. Opening every document twice would be slow, so the first one decides.
    first_document_name = next(filter(_is_document, filterfalse(_is_auxiliary, container.names)), None)
    with suppress(UserError):
        if first_document_name and hl7_messages.can_read(_read_head(container, first_document_name)):
            candidates = sorted([*candidates, *filter(_is_document, container.names)])
    formats = {}
    for name in candidates:
        head = _read_head(container, name)
        if fhir.mentions_resources(head):
            formats[name] = FHIR if fhir.may_contain_notes(head) else ""
        elif cda.can_read(head):
            formats[name] = CDA
        elif hl7_messages.can_read(head):
            formats[name] = HL7
    return formats


def _build_record_table(container: _Container, record_formats: dict[str, str]) -> RawTable:
    files = [
        (format_name, partial(_open_input_file, container, name))
        for name, format_name in record_formats.items()
        if format_name
    ]
    format_names = sorted({format_name for format_name, _ in files})
    other_names = [name for name in container.names if name not in record_formats]
    # Beside FHIR files, a document is a description of the export or an attachment that a resource links to.
    document_names = [
        name for name in other_names if FHIR not in format_names and _is_document(name) and not _is_auxiliary(name)
    ]
    documents = [_build_document_record(container, name) for name in document_names]
    source = RecordFiles(files, container.size, documents)
    table = build_record_table(f"{container.kind} of {' and '.join(format_names)} files", source)
    if unread_count := len(other_names) - len(documents):
        table.remarks.append(
            f"Not read, for not being {' or '.join(format_names)}: {format_count(unread_count, 'file')}."
        )
    if documents:
        table.remarks.append(MIXED_FILES_REMARK)
    return table


def _build_document_record(container: _Container, name: str) -> ClinicalRecord:
    path = _normalize_path(name)
    metadata = {"note_id": path.stem, "patient_id": str(path.with_suffix(""))}
    return ClinicalRecord(read_metadata=lambda: metadata, extract_text=partial(_read_document, container, name))


def _build_document_table(container: _Container) -> RawTable:
    """Build a table with one row per file. A note's id is its file's stem or, if stems repeat, its path."""
    stems = [_normalize_path(name).stem for name in container.names if _is_document(name)]
    are_stems_unique = len(set(stems)) == len(stems)
    row_number = 0

    def read_rows() -> NumberedRows:
        nonlocal row_number
        total_length = 0
        for row_number, name in table.limit_sample_time(enumerate(container.names, 1)):
            if not _is_document(name):
                table.skipped.add(_describe_other_file(container, name), row_number)
                continue
            try:
                text, warning = _read_document(container, name)
            except UnreadableDocumentError as error:
                table.skipped.add(error.skip_reason, row_number)
                continue
            if warning:
                table.skipped.add(warning, row_number)
            total_length += len(text)
            validate_uncompressed_size(total_length, container.size)
            path = _normalize_path(name)
            note_id = path.stem if are_stems_unique else str(path.with_suffix(""))
            yield row_number, [format_cell(note_id), format_cell(path.parent.name), text]

    table = RawTable(
        format=f"{container.kind} of text files",
        header=["note_id", "folder", "text"],
        rows=read_rows(),
        get_fraction_read=lambda: row_number / len(container.names),
        remarks=["Each file counts as a row, in the order of their names."],
    )
    return table


def _read_document(container: _Container, name: str) -> ExtractedText:
    """Return the text of the file `name`, or raise `UnreadableDocumentError`."""
    data = container.read_file(name, MAX_DOCUMENT_BYTES + 1)
    return extract_document_text(data, FORMATS_BY_SUFFIX[_get_suffix(name)])


def _describe_other_file(container: _Container, name: str) -> str:
    match = identify_signature(container.read_file(name, SIGNATURE_BYTES))
    return f"{NOT_A_DOCUMENT_REASON}, but {match[0]}" if match else NOT_A_DOCUMENT_REASON


def _read_head(container: _Container, name: str) -> InputFile:
    return InputFile(io.BytesIO(container.read_file(name, HEAD_BYTES)))


def _open_input_file(container: _Container, name: str) -> InputFile:
    return InputFile(container.open_file(name))


def _extract_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (it has no name on disk, and is closed when it is collected)
    with reject_damaged_zip(), archive.open(name) as member:
        shutil.copyfileobj(member, copy)
    return copy


def _list_member_names(archive: zipfile.ZipFile) -> list[str]:
    return sorted(name for name in archive.namelist() if not name.endswith("/") and not _is_system_file(name))


def _iterate_file_names(directory: Path) -> Iterator[str]:
    """Yield the relative path of each file under `directory`. A symbolic link to a file outside it is ignored."""
    root = directory.resolve()
    for path in root.rglob("*"):
        name = path.relative_to(root).as_posix()
        if not path.is_file() or _is_system_file(name):
            continue
        if not path.is_symlink() or path.resolve().is_relative_to(root):
            yield name


def _is_document(name: str) -> bool:
    return _get_suffix(name) in FORMATS_BY_SUFFIX


def _is_auxiliary(name: str) -> bool:
    return _get_suffix(name) == ".log" or bool(AUXILIARY_STEM_PATTERN.fullmatch(_normalize_path(name).stem))


def _is_system_file(name: str) -> bool:
    # Word keeps a lock file, named ~$…, beside each open document.
    return any(part.startswith((".", "__MACOSX", "~$")) or part == "Thumbs.db" for part in PurePosixPath(name).parts)


@lru_cache(1)  # consecutive calls are for one file
def _get_suffix(name: str) -> str:
    return _normalize_path(name).suffix.lower()


def _normalize_path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/").removesuffix(".gz"))
