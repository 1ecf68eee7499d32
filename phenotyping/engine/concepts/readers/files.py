"""A vocabulary file that can be read repeatedly, and errors that name one of its rows."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from phenotyping.engine.errors import EngineError

LineOpener = Callable[[], Iterator[str]]
"""Returns a new iterator over a file's decoded lines on each call."""
MAX_ID_LENGTH = 100


class VocabularyFile(NamedTuple):
    name: str
    open_lines: LineOpener
    missing_markers: Collection[str] = ()
    """The cell values that stand for an empty cell, such as NULL."""

    def clean_cell(self, cell: str) -> str:
        """Return `cell` stripped, or "" if it is one of `missing_markers`."""
        value = cell.strip()
        return "" if value in self.missing_markers else value

    def iterate_lines(self) -> Iterator[str]:
        """Yield every line, without the byte order mark."""
        lines = iter(self.open_lines())
        yield next(lines, "").removeprefix("\ufeff")
        yield from lines

    def iterate_rows(self) -> Iterator[tuple[int, str]]:
        """Yield the line number and the text of each line that is not blank."""
        return ((number, line) for number, line in enumerate(self.iterate_lines(), 1) if line and not line.isspace())

    def validate_id(self, row_number: int, concept_id: str) -> None:
        if not concept_id:
            raise self.build_error(row_number, "the id is empty")
        if len(concept_id) > MAX_ID_LENGTH:
            raise self.build_error(row_number, f"the id is longer than {MAX_ID_LENGTH} characters")

    def build_error(self, row_number: int, reason: str) -> EngineError:
        return EngineError(f"{self.name}, row {row_number}: {reason}.")
