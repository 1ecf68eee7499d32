"""XLSX output. Rows and text that exceed Excel's limits continue on further sheets and are never truncated."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

from chartreview.lib.exceptions import UserError
from chartreview.lib.tabular.csv_files import FORMULA_PATTERN

MAX_ROWS = 1_048_576
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767  # in UTF-16 code units
TEXT_PART_LENGTH = 16_000  # in code points, so a part fits a cell even if each takes two code units
COLUMN_WIDTH = 18
READ_CHUNK_BYTES = 2**20
LONG_CELLS_SHEET = "Long cells"

type CellValue = str | int | float | None


class MultiSheetWriter:
    """Writes one table to as many sheets as it needs, each with the header."""

    def __init__(self, workbook: Workbook, name: str, header: Sequence[str]) -> None:
        self._workbook = workbook
        self._name = name
        self._header = header
        self._sheet_count = 0
        self._row_index = 0
        # The quote prefix keeps a cell as text even when a user edits it.
        self._header_format = workbook.add_format({"bold": True, "quote_prefix": True})
        self._text_format = workbook.add_format({"quote_prefix": True})

    def add_sheet(self) -> None:
        self._sheet_count += 1
        sheet_name = self._name if self._sheet_count == 1 else f"{self._name} {self._sheet_count}"
        self._sheet = self._workbook.add_worksheet(sheet_name)
        self._sheet.freeze_panes(1, 0)
        self._sheet.set_column(0, len(self._header) - 1, COLUMN_WIDTH)
        self._row_index = 0
        for column_index, column_name in enumerate(self._header):
            self._write_text(column_index, column_name, self._header_format)

    def append_row(self, cells: Sequence[CellValue]) -> None:
        if self._sheet_count == 0 or self._row_index + 1 >= MAX_ROWS:
            self.add_sheet()
        self._row_index += 1
        for column_index, cell in enumerate(cells):
            if isinstance(cell, str):
                self._write_text(column_index, cell, self._text_format if FORMULA_PATTERN.match(cell) else None)
            elif cell is not None:
                self._sheet.write_number(self._row_index, column_index, cell)

    def get_cell_reference(self, column_index: int) -> tuple[str, str]:
        """Return the sheet name and A1 reference of the cell at `column_index` in the last row."""
        return self._sheet.name, xl_rowcol_to_cell(self._row_index, column_index)

    def _write_text(self, column_index: int, text: str, cell_format: object) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter treats such a string as rich text XML, but escapes it if it is passed in fragments.
            self._sheet.write_rich_string(self._row_index, column_index, text[0], text[1], text[2:])
        elif text:
            self._sheet.write_string(self._row_index, column_index, text, cell_format)


def serialize_xlsx(header: Sequence[str], rows: Iterable[Sequence[CellValue]]) -> Iterator[bytes]:
    """Return the chunks of a workbook. Too many columns raise UserError here, before a response has started."""
    if len(header) > MAX_COLUMNS:
        raise UserError(f"Excel holds {MAX_COLUMNS:,} columns at most. Choose CSV or JSON Lines.")
    return _generate_chunks(header, rows)


def _generate_chunks(header: Sequence[str], rows: Iterable[Sequence[CellValue]]) -> Iterator[bytes]:
    # A workbook is a zip file, so it is completed on disk before its first byte is sent.
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.xlsx")
        with Workbook(path, {"constant_memory": True, "tmpdir": directory, "use_zip64": True}) as workbook:
            _write_table(workbook, header, rows)
        with path.open("rb") as file:
            while chunk := file.read(READ_CHUNK_BYTES):
                yield chunk


def _write_table(workbook: Workbook, header: Sequence[str], rows: Iterable[Sequence[CellValue]]) -> None:
    table_writer = MultiSheetWriter(workbook, "Table", header)
    long_cells_writer = MultiSheetWriter(workbook, LONG_CELLS_SHEET, ["sheet", "cell", "part", "text"])
    table_writer.add_sheet()  # even for a table with no rows
    for row in rows:
        cells = list(row)
        long_texts = {index: cell for index, cell in enumerate(row) if isinstance(cell, str) and _is_too_long(cell)}
        for column_index, text in long_texts.items():
            cells[column_index] = _build_excerpt(text)
        table_writer.append_row(cells)
        for column_index, text in long_texts.items():
            _write_long_text(long_cells_writer, table_writer.get_cell_reference(column_index), text)


def _write_long_text(writer: MultiSheetWriter, cell_reference: tuple[str, str], text: str) -> None:
    for part_number, start in enumerate(range(0, len(text), TEXT_PART_LENGTH), start=1):
        writer.append_row([*cell_reference, part_number, text[start : start + TEXT_PART_LENGTH]])


def _is_too_long(text: str) -> bool:
    return len(text) > TEXT_PART_LENGTH and len(text.encode("utf-16-le")) // 2 > MAX_CELL_LENGTH


def _build_excerpt(text: str) -> str:
    return f"[Too long for one cell. All of it is on the sheet “{LONG_CELLS_SHEET}”.]\n{text[:TEXT_PART_LENGTH]}"
