"""The conventions of delimited files that database clients write: no quoting, backslash escapes, rules and trailers."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from chartreview.notes.formats.base import NumberedRows
from chartreview.notes.formats.csv_rows import parse_rows

QUOTE_SAMPLE_LENGTH = 2**20
MIN_QUOTE_SAMPLE_LINES = 3
RULE_CELL_PATTERN = re.compile(r" *-[-+ ]*")
# From sqlcmd, psql, SQL*Plus and SQL Server Management Studio, and the end of PostgreSQL's COPY data.
TRAILER_PATTERN = re.compile(
    r"(\(\d+ (rows?|row\(s\))( affected)?\)|\d+ rows? selected\.|Completion time: \d{4}-\S+|\\\.)\s*"
)
COPY_ESCAPES = {"\\": "\\", "n": "\n", "r\\n": "\n", "r": "\n", "t": "\t", "b": "\b", "f": "\f", "v": "\v"}
COPY_ESCAPE_PATTERN = re.compile(r"\\(r\\n|[\\nrtbfv])")
COPY_NULL_PATTERN = re.compile(r"(?<![^\t\n])\\N(?![^\t\n])")
WINDOWS_PATH_PATTERN = re.compile(r"\b[A-Za-z]:\\\S*")


def split_possibly_unquoted_rows(lines: Iterator[str], separator: str, column_count: int) -> Iterator[list[str]]:
    """Yield the cells of each row. The first cell that starts with a double quote decides whether quotes are text."""
    for line in lines:
        if '"' in line and f'{separator}"' in separator + line:
            sample, is_complete = _take_sample(chain([line], lines))
            if _are_quotes_text(sample, separator, column_count, is_complete=is_complete):
                yield from (text.removesuffix("\n").split(separator) for text in chain(sample, lines))
            else:
                yield from parse_rows(chain(sample, lines), separator, column_count)
            return
        yield line.removesuffix("\n").split(separator)


def has_copy_escapes(lines: list[str], column_count: int) -> bool:
    """Return whether the tab-separated `lines` have the backslash escapes of PostgreSQL's COPY, and no others."""
    text = "".join(line for line in lines if "\\" in line and not TRAILER_PATTERN.fullmatch(line))
    text, null_count = COPY_NULL_PATTERN.subn("", text)
    if "\\" in COPY_ESCAPE_PATTERN.sub("", text) or not _has_one_row_per_line(lines, "\t", column_count):
        return False
    escapes = COPY_ESCAPE_PATTERN.findall(WINDOWS_PATH_PATTERN.sub("", text))
    return bool(null_count) or any(COPY_ESCAPES[escape] == "\n" for escape in escapes)


def unescape_copy_cell(cell: str) -> str:
    return COPY_ESCAPE_PATTERN.sub(lambda match: COPY_ESCAPES[match[1]], cell) if "\\" in cell else cell


def remove_decorations(rows: NumberedRows, *, is_padded: bool) -> NumberedRows:
    """Yield `rows` without a leading rule of dashes or a trailer. Under a rule, `is_padded` cells are stripped."""
    rule: list[str] | None = None
    for index, (number, cells) in enumerate(rows):
        if index == 0 and _is_rule(cells):
            rule = cells
        if cells == rule or (len(cells) == 1 and TRAILER_PATTERN.fullmatch(cells[0])):
            continue
        yield number, [cell.strip(" ") for cell in cells] if rule and is_padded else cells


def _is_rule(cells: list[str]) -> bool:
    return all(map(RULE_CELL_PATTERN.fullmatch, cells)) and any("--" in cell for cell in cells)


def _take_sample(lines: Iterable[str]) -> tuple[list[str], bool]:
    """Return the first of `lines`, and whether those are all."""
    sample = []
    length = 0
    for line in lines:
        sample.append(line)
        length += len(line)
        if length > QUOTE_SAMPLE_LENGTH and len(sample) >= MIN_QUOTE_SAMPLE_LINES:
            return sample, False
    return sample, True


def _are_quotes_text(sample: list[str], separator: str, column_count: int, *, is_complete: bool) -> bool:
    """Return whether each line of `sample` is a whole row, which quoting would break or merge with another."""
    has_adjacent_quoted_cells = f'"{separator}"' in sample[0]
    if has_adjacent_quoted_cells or not _has_one_row_per_line(sample, separator, column_count):
        return False
    lines = sample if is_complete else sample[:-1]  # the last line may open a cell that the sample does not close
    try:
        row_count = sum(1 for _ in csv.reader(lines, delimiter=separator, strict=True))
    except csv.Error:
        return True
    # A quoted cell can hold a table as wide as the file, but its lines would not start like the ids around them.
    first_cells = [line.partition(separator)[0] for line in lines if separator in line]
    return row_count < len(lines) and len({any(map(str.isdigit, cell)) for cell in first_cells}) == 1


def _has_one_row_per_line(lines: list[str], separator: str, column_count: int) -> bool:
    return all(
        line.count(separator) == column_count - 1 or line.isspace() or TRAILER_PATTERN.fullmatch(line) for line in lines
    )
