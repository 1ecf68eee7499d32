"""Parquet files, read in small batches."""

import io
from contextlib import AbstractContextManager
from typing import Any

from chartreview.notes.formats.base import NumberedRows, RawTable, format_cell, raise_user_error_on, round_float32
from chartreview.notes.formats.decoding import BLOCK_SIZE, validate_uncompressed_size
from chartreview.notes.formats.input_file import InputFile

SIGNATURE = b"PAR1"
MAX_BATCH_ROWS = 200
MAX_BATCH_BYTES = 2**27


def can_read(file: InputFile) -> bool:
    return file.head_bytes.startswith(SIGNATURE)


def read_table(file: InputFile) -> RawTable:
    from pyarrow.parquet import ParquetFile  # large, and most imports do not need it

    stream = file.uncompressed_stream
    file_size = stream.seek(0, io.SEEK_END)
    with _reject_damaged_file():
        parquet_file = ParquetFile(stream, buffer_size=BLOCK_SIZE, pre_buffer=False)
        metadata = parquet_file.metadata
        group_sizes = [metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)]
    validate_uncompressed_size(sum(group_sizes), file_size)

    # A group's size counts a repeated value once, so any one row can be as large as its whole group.
    max_row_size = max([1, *group_sizes])
    batch_size = max(1, min(MAX_BATCH_ROWS, MAX_BATCH_BYTES // max_row_size))
    row_number = 0

    def read_rows() -> NumberedRows:
        nonlocal row_number
        bytes_read = 0
        with _reject_damaged_file():
            for batch in parquet_file.iter_batches(batch_size, use_threads=False):
                bytes_read += batch.get_total_buffer_size()
                validate_uncompressed_size(bytes_read, file_size)
                columns = list(map(_list_values, batch.columns))
                for values in zip(*columns, strict=True):
                    row_number += 1
                    yield row_number, list(map(format_cell, values))

    header = parquet_file.schema_arrow.names
    return RawTable("Parquet", header, read_rows(), lambda: row_number / max(1, metadata.num_rows))


def _list_values(column: Any) -> list[object]:
    values: list[object] = column.to_pylist()
    return list(map(round_float32, values)) if column.type == "float32" else values


def _reject_damaged_file() -> AbstractContextManager[None]:
    from pyarrow import ArrowException

    error_types = (ArrowException, OSError, ValueError, OverflowError)
    return raise_user_error_on(error_types, "The Parquet file is damaged or cut short.")
