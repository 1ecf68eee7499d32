"""Detection of tables whose columns are "Yes" and "No", and whose rows have a mark in one of them."""

import re
from collections.abc import Iterator

from notelayout.checkboxes import Checkbox
from notelayout.words import build_alternation

_YES = build_alternation("yes")
_NO = build_alternation("no")
_SEPARATOR = r"[ \t\r|]"
_ANSWER_COLUMNS = re.compile(
    rf"(?<!\w)(?P<first>{_YES}|{_NO}){_SEPARATOR}+(?P<second>{_YES}|{_NO}){_SEPARATOR}*\Z",
)
_NEGATIVE_ANSWER = re.compile(_NO)
_CELL = r"(?:\[[ xX]?\]|\([ xX]\)|[☐☑☒□■✓✔]|(?<![^ \t|])[xX](?![^ \t|]))"
_ROW = re.compile(
    rf"{_SEPARATOR}*(?P<question>[^\W\d][^\t|\[(]{{0,80}}?){_SEPARATOR}+"
    rf"(?P<first>{_CELL})(?:{_SEPARATOR}*(?P<second>{_CELL}))?{_SEPARATOR}*"
)
_RULE = re.compile(r"[-=+:| \t]*")
_TICK = re.compile("[xX☑☒■✓✔]")
_MAX_LINE_LENGTH = 160
_MAX_ANSWER_COLUMNS_LENGTH = 40
# The line feed after a mark or a rule, one of which must follow a header. Searching for it is cheaper.
_ROW_END = re.compile(r"\n(?:(?<=[-=|\])☐☑☒□■✓✔]\n)|(?<=[ \t|][xX]\n)|(?<=[xX\])☐☑☒□■✓✔ \t|][ \t\r]\n))")


def iterate_grid_checkboxes(text: str) -> Iterator[Checkbox]:
    """Yield one checkbox for each marked row. It needs the original `text`, in which columns are aligned."""
    for row_end in _ROW_END.finditer(text + "\n"):
        window_start = max(0, row_end.start() - 2 * _MAX_LINE_LENGTH)
        header_end = text.rfind("\n", window_start, row_end.start())
        line = text[window_start : max(header_end, 0)].rpartition("\n")[2]
        header = _ANSWER_COLUMNS.search(line, max(0, len(line) - _MAX_ANSWER_COLUMNS_LENGTH))
        if header and _is_negative(header["first"]) != _is_negative(header["second"]):
            yield from _iterate_rows(text, header, header_end + 1)


def _iterate_rows(text: str, header: re.Match[str], start: int) -> Iterator[Checkbox]:
    while start < len(text):
        line = text[start : start + _MAX_LINE_LENGTH].partition("\n")[0]
        if row := _ROW.fullmatch(line):
            cell = "second" if row["second"] and not _TICK.search(row["first"]) else "first"
            column = cell if row["second"] else _find_column(header, row)
            cell_start, cell_end = (start + offset for offset in row.span(cell))
            question = start + row.start("question"), start + row.end("question")
            is_ticked = bool(_TICK.search(row[cell]))
            yield Checkbox(
                cell_start, cell_end, is_ticked, (cell_end, cell_end), question, _is_negative(header[column])
            )
        elif not _RULE.fullmatch(line):
            return
        start += len(line) + 1


def _find_column(header: re.Match[str], row: re.Match[str]) -> str:
    """Return the column of a row's only mark, by counting delimiters if there are any, and otherwise by alignment."""
    for delimiter in "|\t":
        if delimiter in header.string:
            mark_index = row.string.count(delimiter, 0, row.start("first"))
            return "first" if mark_index <= header.string.count(delimiter, 0, header.start("first")) else "second"
    return min(("first", "second"), key=lambda column: abs(header.start(column) - row.start("first")))


def _is_negative(answer: str) -> bool:
    return bool(_NEGATIVE_ANSWER.fullmatch(answer))
