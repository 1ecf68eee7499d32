"""CSV and TSV files with any common separator, and with optional title lines above the header."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from typing import NamedTuple

from django.conf import settings

from chartreview.lib.exceptions import UserError
from chartreview.lib.tabular.csv_files import unescape_formula
from chartreview.notes.columns import count_known_names
from chartreview.notes.formats.base import (
    EMPTY_FILE_MESSAGE,
    HEADER_SEARCH_ROWS,
    NumberedRows,
    RawTable,
    find_header_index,
)
from chartreview.notes.formats.csv_rows import QUOTED_TEXT_PATTERN, parse_rows
from chartreview.notes.formats.database_exports import (
    has_copy_escapes,
    remove_decorations,
    split_possibly_unquoted_rows,
    unescape_copy_cell,
)
from chartreview.notes.formats.decoding import BLOCK_SIZE, MAX_LINE_LENGTH, read_lines, read_text_blocks, split_lines
from chartreview.notes.formats.input_file import InputFile

SEPARATORS = ",;\t|"
UNQUOTED_SEPARATORS = "\t|"
"""Text rarely has these, so some programs that use them never quote a cell."""
MAX_SAMPLE_LINE_LENGTH = 100_000
MAX_ROW_LENGTH = 2 * MAX_LINE_LENGTH
FIELD_LIMIT_MESSAGE = "field larger than field limit"  # the text of the `csv.Error`
ESCAPES_REMARK = "The file has backslash escapes, as PostgreSQL writes them, so \\n is read as a line break."
LITERAL_ESCAPE_WARNING = "Imported with a literal \\n, which may stand for a line break"

csv.field_size_limit(settings.MAX_NOTE_LENGTH)


class _Layout(NamedTuple):
    separator: str
    header_index: int
    title_length: int
    """The number of characters above the header."""
    column_count: int
    has_space_after_separator: bool


def can_read(file: InputFile) -> bool:
    """Return True, because this is the fallback format."""
    return True


def read_table(file: InputFile) -> RawTable:
    layout = _detect_layout(file)
    separator = layout.separator
    has_escapes = separator == "\t" and has_copy_escapes(
        _list_head_lines(file)[layout.header_index :], layout.column_count
    )
    rows = _read_rows(file, layout)
    _, header = next(rows)
    if layout.column_count > 1:
        rows = remove_decorations(rows, is_padded=any(name.endswith(" ") for name in header))
    table = RawTable("TSV" if separator == "\t" else "CSV", header, rows, file.get_fraction_read)
    if has_escapes:
        table.rows = ((number, list(map(unescape_copy_cell, cells))) for number, cells in rows)
        table.remarks.append(ESCAPES_REMARK)
    elif separator == "\t":
        table.rows = _report_literal_escapes(rows, table)
    return table


def _list_head_lines(file: InputFile) -> list[str]:
    """Return the complete lines of `file.head_text`."""
    lines = list(split_lines([file.head_text]))
    return lines[:-1] if len(file.head_text) > BLOCK_SIZE else lines


def _detect_layout(file: InputFile) -> _Layout:
    first_lines = list(islice(read_lines(file.stream), HEADER_SEARCH_ROWS))
    if not any(map(str.strip, first_lines)):
        raise UserError(EMPTY_FILE_MESSAGE)
    header_index, separator = _detect_header([line[:MAX_SAMPLE_LINE_LENGTH] for line in first_lines])
    first_name, *other_names = QUOTED_TEXT_PATTERN.sub("_", first_lines[header_index]).split(separator)
    is_spaced = bool(other_names) and all(name.startswith(" ") for name in other_names)
    return _Layout(
        separator=separator,
        header_index=header_index,
        title_length=sum(map(len, first_lines[:header_index])),
        column_count=1 + len(other_names),
        has_space_after_separator=is_spaced and not first_name.startswith(" "),  # psql pads the first name too
    )


def _parse_blocks(blocks: Iterable[str], layout: _Layout) -> Iterator[list[str]]:
    if layout.has_space_after_separator:
        return csv.reader(split_lines(blocks), delimiter=layout.separator, skipinitialspace=True, strict=True)
    if layout.separator in UNQUOTED_SEPARATORS:
        return split_possibly_unquoted_rows(split_lines(blocks), layout.separator, layout.column_count)
    return parse_rows(blocks, layout.separator, layout.column_count)


def _read_rows(file: InputFile, layout: _Layout) -> NumberedRows:
    """Yield the header and the rows below it."""
    row_number = layout.header_index
    title_length = layout.title_length
    row_length = 0
    has_apostrophe = False

    def read_bounded_blocks() -> Iterator[str]:
        # `csv` limits each cell, but a row of many multi-line cells could still exhaust memory.
        nonlocal row_length, title_length, has_apostrophe
        for block in read_text_blocks(file.stream):
            row_length += len(block)
            if row_length > MAX_ROW_LENGTH:
                raise csv.Error(FIELD_LIMIT_MESSAGE)
            has_apostrophe = has_apostrophe or "'" in block
            yield block[title_length:]
            title_length = max(0, title_length - len(block))

    try:
        for cells in _parse_blocks(read_bounded_blocks(), layout):
            row_number += 1
            row_length = 0
            yield row_number, list(map(unescape_formula, cells)) if has_apostrophe else cells
    except csv.Error as error:
        raise UserError(f"Row {row_number + 1}: {_describe_error(error)}.") from None


def _report_literal_escapes(rows: NumberedRows, table: RawTable) -> NumberedRows:
    for number, cells in rows:
        line = "".join(cells)
        if "\\" in line and "\\n" in line and "\\rtf" not in line:
            table.skipped.add(LITERAL_ESCAPE_WARNING, number)
        yield number, cells


def _describe_error(error: csv.Error) -> str:
    if FIELD_LIMIT_MESSAGE in str(error):
        return f"a cell is longer than {settings.MAX_NOTE_LENGTH:,} characters"
    return "a double quote is out of place or never closed"


def _detect_header(lines: list[str]) -> tuple[int, str]:
    """Return the index of the header among `lines`, and the separator."""
    candidates = list(product(range(len(lines)), SEPARATORS))
    split_candidates = [lines[index].split(separator) for index, separator in candidates]
    if count_known_names(chain.from_iterable(split_candidates)):
        return candidates[find_header_index(split_candidates)]

    # Without a known column name, the header is the first line with the commonest separator and separator count.
    unquoted_lines = [QUOTED_TEXT_PATTERN.sub("", line) for line in lines]
    shapes = [(separator, unquoted_lines[index].count(separator)) for index, separator in candidates]
    shape_counts = Counter((separator, count) for separator, count in shapes if count)
    if not shape_counts:
        return candidates[0]
    [(commonest_shape, _)] = shape_counts.most_common(1)
    return candidates[shapes.index(commonest_shape)]
