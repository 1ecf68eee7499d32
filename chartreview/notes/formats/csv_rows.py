"""The rows that a strict `csv.reader` gives, several times faster where cells are long.

`csv.reader` copies a cell one character at a time. A regular expression finds the end of a quoted cell far faster, so
it reads each regular row, and `csv.reader` reads any other row and reports all errors.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from chartreview.notes.formats.decoding import BLOCK_SIZE, split_lines

MAX_MATCHED_COLUMNS = 100
MIN_MEAN_CELL_LENGTH = 50
"""For shorter cells, `csv.reader` is the faster."""
SAMPLE_LENGTH = 2**14
QUOTED_TEXT_PATTERN = re.compile(r'"[^"]*(?:"|$)')


class _TextBuffer:
    """The unread text of consecutive `blocks` is `text[position:]`, followed by the blocks not yet appended."""

    def __init__(self, blocks: Iterable[str]) -> None:
        self.blocks = iter(blocks)
        self.text = ""
        self.position = 0

    def fill(self) -> bool:
        """Append blocks if fewer than `BLOCK_SIZE` characters are unread. Return whether any character is unread."""
        length = len(self.text) - self.position
        if length < BLOCK_SIZE:
            parts = []
            while length < 2 * BLOCK_SIZE and (block := next(self.blocks, None)) is not None:
                parts.append(block)
                length += len(block)
            if parts:
                self.text = "".join([self.text[self.position :], *parts])
                self.position = 0
        return length > 0

    def read_line(self) -> str:
        """Return the next line with its line feed, or "" at the end."""
        parts = []
        while not (end := self.text.find("\n", self.position) + 1):
            parts.append(self.text[self.position :])
            self.position = len(self.text)
            if not self.fill():
                return "".join(parts)
        parts.append(self.text[self.position : end])
        self.position = end
        return "".join(parts)


def parse_rows(blocks: Iterable[str], separator: str, column_count: int) -> Iterator[list[str]]:
    """Return the cells of each row in consecutive `blocks` of text. A malformed row raises `csv.Error`."""
    buffer = _TextBuffer(blocks)
    buffer.fill()
    sample = buffer.text[:SAMPLE_LENGTH]
    cell_count = QUOTED_TEXT_PATTERN.sub("", sample).count("\n") * column_count
    if column_count > MAX_MATCHED_COLUMNS or len(sample) < MIN_MEAN_CELL_LENGTH * cell_count:
        return csv.reader(split_lines(chain([buffer.text], buffer.blocks)), delimiter=separator, strict=True)
    return _match_rows(buffer, separator, column_count)


def _match_rows(buffer: _TextBuffer, separator: str, column_count: int) -> Iterator[list[str]]:
    escaped_separator = re.escape(separator)
    cell_pattern = rf'("[^"]*+(?:""[^"]*+)*+"|(?!")[^{escaped_separator}\n]*+)'
    row_pattern = re.compile("(?!\n)" + escaped_separator.join([cell_pattern] * column_count) + "\n")
    reader = csv.reader(iter(buffer.read_line, ""), delimiter=separator, strict=True)
    while buffer.fill():
        if match := row_pattern.match(buffer.text, buffer.position):
            buffer.position = match.end()
            yield [_unquote_cell(cell) if cell.startswith('"') else cell for cell in match.groups()]
        else:
            yield next(reader)


def _unquote_cell(cell: str) -> str:
    content = cell[1:-1]
    return content.replace('""', '"') if '"' in content else content
