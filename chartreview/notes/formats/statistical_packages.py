"""The data files of SAS, Stata and SPSS, read in batches by ReadStat."""

import io
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import IO, Any, NamedTuple

from chartreview.notes.formats.base import NumberedRows, RawTable, format_cell, raise_user_error_on, round_float32
from chartreview.notes.formats.decoding import validate_uncompressed_size
from chartreview.notes.formats.input_file import InputFile

FIRST_BATCH_ROWS = 2500  # more than a preview reads
MAX_BATCH_BYTES = 2**28
BYTES_PER_CELL = 64  # the overhead of a Python object
STATA_MAP_PATTERN = re.compile(rb"<release>(\d+)</release><byteorder>([LM])SF<.*?<map>(.{112})</map>", re.DOTALL)
STATA_LONG_STRINGS_INDEX = 10
VALUE_LABELS_REMARK = "Values that have a label in the file are read as that label."


class _Package(NamedTuple):
    name: str
    signature: re.Pattern[bytes]
    function_name: str
    """The name of the pyreadstat function that reads it."""


PACKAGES = [
    _Package("SAS", re.compile(rb"\x00{12}\xc2\xea\x81\x60\xb3\x14\x11\xcf"), "read_sas7bdat"),
    _Package("SAS transport", re.compile(rb"HEADER RECORD\*{7}LIB"), "read_xport"),
    _Package("Stata", re.compile(rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01"), "read_dta"),
    _Package("SPSS", re.compile(rb"\$FL[23]@\(#\)"), "read_sav"),
    _Package("SPSS portable", re.compile(rb".{40}ASCII SPSS PORT FILE", re.DOTALL), "read_por"),
]


def can_read(file: InputFile) -> bool:
    return any(package.signature.match(file.head_bytes) for package in PACKAGES)


def read_table(file: InputFile) -> RawTable:
    import pyreadstat  # slow to import, and most imports do not need it

    package = next(package for package in PACKAGES if package.signature.match(file.head_bytes))
    stream = file.uncompressed_stream

    def read_file(**options: Any) -> tuple[dict[str, list[object]], Any]:
        stream.seek(0)
        with _reject_damaged_file(package):
            columns, metadata = getattr(pyreadstat, package.function_name)(stream, output_format="dict", **options)
        return columns, metadata

    _, metadata = read_file(metadataonly=True)
    with _reject_damaged_file(package):
        max_row_size = _get_max_row_size(file, metadata)
    value_labels = [metadata.variable_value_labels.get(name, {}) for name in metadata.column_names]
    row_number = 0

    def read_rows() -> NumberedRows:
        nonlocal row_number
        total_length = 0
        for values in _iterate_values(read_file, max_batch_rows=max(1, MAX_BATCH_BYTES // max_row_size)):
            row_number += 1
            cells = [format_cell(labels.get(value, value)) for labels, value in zip(value_labels, values, strict=True)]
            total_length += len(cells) + sum(map(len, cells))
            validate_uncompressed_size(total_length, file.size)
            yield row_number, cells

    def get_fraction_read() -> float:
        return min(1, row_number / (metadata.number_rows or row_number + FIRST_BATCH_ROWS))

    remarks = [VALUE_LABELS_REMARK] if any(value_labels) else []
    return RawTable(package.name, list(metadata.column_names), read_rows(), get_fraction_read, remarks=remarks)


def _iterate_values(read_file: Callable[..., Any], max_batch_rows: int) -> Iterator[tuple[object, ...]]:
    """Yield each row's values. ReadStat reaches a row of a compressed file from its start, so batches are large."""
    row_offset = 0
    batch_rows = min(FIRST_BATCH_ROWS, max_batch_rows)
    while True:
        columns, metadata = read_file(row_offset=row_offset, row_limit=batch_rows)
        for name, variable_type in metadata.readstat_variable_types.items():
            if variable_type == "float":
                columns[name] = list(map(round_float32, columns[name]))
        yield from zip(*columns.values(), strict=True)
        if len(next(iter(columns.values()), ())) < batch_rows:
            return
        row_offset += batch_rows
        batch_rows = max_batch_rows


def _get_max_row_size(file: InputFile, metadata: Any) -> int:
    """Return an upper bound for the memory that one row takes, in bytes."""
    row_size = 1 + sum(BYTES_PER_CELL + width for width in metadata.variable_storage_width.values())
    if match := STATA_MAP_PATTERN.search(file.head_bytes[:2000]):
        long_string_count = sum(
            metadata.readstat_variable_types[name] == "string" for name in metadata.variable_storage_width
        )
        row_size += long_string_count * _get_max_stata_string_length(file.uncompressed_stream, match)
    return int(row_size)


def _get_max_stata_string_length(stream: IO[bytes], header: re.Match[bytes]) -> int:
    """Return the length of the longest strL value. It is stored once, and any number of cells can refer to it."""
    release, byte_order_name, section_map = header.groups()
    byte_order = "<" if byte_order_name == b"L" else ">"
    entry_header = struct.Struct(byte_order + ("3sIIBI" if release == b"117" else "3sIQBI"))
    section_offsets = struct.unpack(f"{byte_order}14Q", section_map)
    stream.seek(section_offsets[STATA_LONG_STRINGS_INDEX] + len("<strls>"))
    max_length = 0
    while (entry := stream.read(entry_header.size)).startswith(b"GSO"):
        length = entry_header.unpack(entry)[-1]
        max_length = max(max_length, length)
        stream.seek(length, io.SEEK_CUR)
    return max_length


def _reject_damaged_file(package: _Package) -> AbstractContextManager[None]:
    # pyreadstat also propagates the exceptions of its date and text conversions.
    return raise_user_error_on((Exception,), f"The {package.name} file is damaged or cut short. Export it as CSV.")
