"""Excel workbooks, of which one sheet is read."""

import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import Any

from chartreview.lib.exceptions import UserError
from chartreview.notes.columns import count_known_names
from chartreview.notes.formats.base import (
    EMPTY_FILE_MESSAGE,
    HEADER_SEARCH_ROWS,
    NumberedRows,
    RawTable,
    find_header_index,
    format_cell,
    raise_user_error_on,
)
from chartreview.notes.formats.input_file import InputFile, get_total_member_size

MAX_WORKBOOK_BYTES = 500 * 2**20  # openpyxl holds all of a workbook's text in memory
ASSUMED_REMAINING_ROWS = 1000  # for the progress of a sheet that does not declare its size
MAX_CELL_LENGTH = 32_767
CELL_LIMIT_WARNING = f"Possibly cut short, for having a cell of exactly {MAX_CELL_LENGTH:,} characters, Excel's limit"
ZERO_PADDED_FORMAT_PATTERN = re.compile("00+")

warnings.filterwarnings("ignore", module="openpyxl")  # its warnings concern styles, and some quote a cell


class _Sheet:
    """A worksheet whose first rows have been read."""

    def __init__(self, worksheet: Any) -> None:
        self.is_visible: bool = worksheet.sheet_state == "visible"
        self.declared_row_count: int | None = worksheet.max_row
        self.remaining_rows = _read_rows(worksheet)
        self.first_rows = list(islice(self.remaining_rows, HEADER_SEARCH_ROWS))

    @property
    def is_empty(self) -> bool:
        return not any(map(any, self.first_rows))

    @property
    def header_score(self) -> int:
        """The number of known column names in its best row. Two are conclusive, so more do not raise the score."""
        return min(2, max(map(count_known_names, self.first_rows)))


def can_read(file: InputFile) -> bool:
    return file.archive is not None and "xl/workbook.xml" in file.archive.namelist()


def read_table(file: InputFile) -> RawTable:
    sheets = _load_sheets(file)
    filled_sheets = [sheet for sheet in sheets if not sheet.is_empty]
    if not filled_sheets:
        raise UserError(EMPTY_FILE_MESSAGE)
    sheet = max(filled_sheets, key=lambda candidate: (candidate.is_visible, candidate.header_score))
    table = _build_table(sheet)
    if len(filled_sheets) > 1:
        table.remarks.append(f"Only sheet {sheets.index(sheet) + 1} of the workbook's {len(sheets)} is read.")
    return table


def _load_sheets(file: InputFile) -> list[_Sheet]:
    from openpyxl import load_workbook  # slow to import

    if file.archive and get_total_member_size(file.archive) > MAX_WORKBOOK_BYTES:
        raise UserError(f"The workbook holds more than {MAX_WORKBOOK_BYTES // 2**20} MB. Save it as CSV.")
    with _reject_damaged_file():
        workbook = load_workbook(file.uncompressed_stream, read_only=True, data_only=True, keep_links=False)
    return [_Sheet(worksheet) for worksheet in workbook.worksheets]


def _build_table(sheet: _Sheet) -> RawTable:
    header_index = find_header_index(sheet.first_rows)
    header = sheet.first_rows[header_index]
    row_number = 0

    def read_rows() -> NumberedRows:
        nonlocal row_number
        body = chain(sheet.first_rows[header_index + 1 :], sheet.remaining_rows)
        for row_number, cells in enumerate(body, header_index + 2):
            if MAX_CELL_LENGTH in map(len, cells):
                table.skipped.add(CELL_LIMIT_WARNING, row_number)
            yield row_number, cells + [""] * (len(header) - len(cells))

    def get_fraction_read() -> float:
        row_count = sheet.declared_row_count or row_number + ASSUMED_REMAINING_ROWS
        return min(1, row_number / row_count)

    table = RawTable("Excel", header, read_rows(), get_fraction_read)
    return table


def _read_rows(worksheet: Any) -> Iterator[list[str]]:
    from openpyxl.utils.escape import unescape

    def format_excel_cell(cell: Any) -> str:
        if cell.data_type == "e":  # an error value, such as #N/A
            return ""
        if isinstance(cell.value, str):
            return format_cell(unescape(cell.value))
        # Excel stores the id 007 as the number 7 with the format "000".
        if isinstance(cell.value, int) and ZERO_PADDED_FORMAT_PATTERN.fullmatch(cell.number_format):
            return str(cell.value).zfill(len(cell.number_format))
        return format_cell(cell.value)

    worksheet.reset_dimensions()  # some programs declare too few rows or columns
    with _reject_damaged_file():
        for cells in worksheet.iter_rows():
            yield list(map(format_excel_cell, cells))


def _reject_damaged_file() -> AbstractContextManager[None]:
    # openpyxl propagates any exception of its zip and XML parsers.
    return raise_user_error_on((Exception,), "The workbook is damaged. Open it in Excel and save it again.")
