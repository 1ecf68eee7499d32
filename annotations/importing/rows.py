"""Reads each row of a table as a record: what one person answered for one id."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from annotations.importing.columns import CHOICE_MEANING, ID_MEANINGS, NAMES_MEANING, QUALIFIER_MEANING, WIDE_MEANINGS
from annotations.importing.marks import Mark, Region, build_marks, build_qualifiers
from annotations.importing.name_lists import (
    NAME_SEPARATOR_PATTERN,
    NameListError,
    is_structured,
    parse_regions,
    parse_structured_cell,
    split_names,
)
from annotations.importing.redcap_columns import parse_checkbox
from annotations.importing.values import ValueReader
from chartreview.notes.columns import normalize_name
from chartreview.notes.missing_values import is_missing
from chartreview.notes.tables import TRAILING_ZEROS_PATTERN, Table, TableRow


class AnswerRecord(NamedTuple):
    row: TableRow
    external_id: str
    rater: str
    """Empty if the answers are settled labels."""
    names: Sequence[str]
    """The phenotype of each of `cells`."""
    cells: Sequence[str]
    marks: Sequence[Mark] = ()
    problem: str = ""
    """Stops the import only if the id names a chart, so that a row of totals is merely skipped."""

    @property
    def is_empty(self) -> bool:
        return not self.marks and all(map(is_missing, self.cells))


class RowReader:
    """Reads `rows` by the `meanings` of their columns, of which exactly one is an id.

    If `splits_names` is false, a cell of names that is not JSON holds exactly one name.
    """

    def __init__(
        self, table: Table, rows: list[TableRow], meanings: list[str], values: ValueReader, *, splits_names: bool
    ) -> None:
        self.table = table
        self.rows = rows
        self.meanings = meanings
        self.values = values
        [self.id_column] = self.list_columns(*ID_MEANINGS)
        self.rater_column = self.find_column("rater")
        self._splits_names = splits_names
        self._parse_rater = cache(_parse_rater)
        self._ids_by_cell: dict[str, str] = {}
        self._phenotype_column = self.find_column("phenotype")
        self._answer_column = self.find_column("answer")
        self._wide_columns = self.list_columns(*WIDE_MEANINGS)
        self._name_columns = self.list_columns(NAMES_MEANING)
        self._qualifier_columns = self.list_columns(QUALIFIER_MEANING)
        self.wide_names = list(map(self._get_phenotype_name, self._wide_columns))

    def list_columns(self, *meanings: str) -> list[int]:
        return [column for column, meaning in enumerate(self.meanings) if meaning in meanings]

    def find_column(self, meaning: str) -> int | None:
        return self.meanings.index(meaning) if meaning in self.meanings else None

    def read_record(self, row: TableRow) -> AnswerRecord:
        names = self.wide_names
        cells = [row.cells[column] for column in self._wide_columns]
        problem = ""
        if self._answer_column is not None and self._phenotype_column is not None:
            cell = row.cells[self._answer_column]
            if name := row.get_value(self._phenotype_column):
                names = [*names, name]
                cells.append(cell)
            elif not is_missing(cell):
                problem = f"the column “{self.table.header[self._phenotype_column]}” names no phenotype"
        marks = self._read_marks(row) if self._name_columns else ()
        rater = "" if self.rater_column is None else self._parse_rater(row.cells[self.rater_column])
        return AnswerRecord(row, self.read_id(row), rater, names, cells, marks, problem)

    def read_id(self, row: TableRow) -> str:
        cell = row.cells[self.id_column]
        if cell not in self._ids_by_cell:  # a long file repeats each id for every phenotype
            self._ids_by_cell[cell] = row.get_identifier(self.id_column, self.table.header[self.id_column])
        return self._ids_by_cell[cell]

    def require_rater(self, record: AnswerRecord) -> AnswerRecord:
        """Return `record`, with a problem if it has answers and its cell in the rater column is empty."""
        if self.rater_column is None or record.rater or record.is_empty:
            return record
        return record._replace(problem=f"the column “{self.table.header[self.rater_column]}” names no rater")

    def _get_phenotype_name(self, column: int) -> str:
        name = self.table.header[column]
        checkbox = parse_checkbox(name) if self.meanings[column] == CHOICE_MEANING else None
        return checkbox.choice if checkbox else name

    def _read_marks(self, row: TableRow) -> list[Mark]:
        regions = []
        try:
            for column in self._name_columns:
                regions += self._read_regions(row.cells[column], self.table.header[column].removesuffix(".choices"))
            for column in self._qualifier_columns:
                _add_qualifiers(regions, row.get_value(column), self.table.header[column])
        except NameListError as error:
            raise row.build_error(f"the column “{self.table.header[column]}” {error}") from None
        return build_marks(regions, self.values)

    def _read_regions(self, cell: str, control: str) -> list[Region]:
        if is_structured(cell):
            return parse_regions(cell, control, self.values)
        names = split_names(cell, self.values, self._listed_names) if self._splits_names else [cell]
        return [Region(control, [name]) for name in names if not is_missing(name)]

    @cached_property
    def _listed_names(self) -> set[str]:
        cells = {row.cells[column] for row in self.rows for column in self._name_columns}
        items = (item for cell in cells for item in NAME_SEPARATOR_PATTERN.split(cell))
        return {normalize_name(item) for item in items if "," not in item}


def _parse_rater(cell: str) -> str:
    """Unlike an id, a rater's initials can equal a missing data code, as NP does."""
    return "" if is_missing(cell) else TRAILING_ZEROS_PATTERN.sub(r"\1", " ".join(cell.split()))


def _add_qualifiers(regions: list[Region], cell: str, control: str) -> None:
    """Pair the statuses in `cell` with the spans among `regions` by order, or with all regions if none is a span."""
    if not cell or not regions:
        return
    choices = parse_structured_cell(cell) if is_structured(cell) else [cell]
    targets = [region for region in regions if region.keys] or regions
    if len(choices) != len(targets):
        raise NameListError(
            "does not have one status for each phenotype or span, so they cannot be paired. "
            "From Label Studio, export the project as JSON"
        )
    for region, choice in zip(targets, choices, strict=True):
        for item in choice.get("choices", ()) if isinstance(choice, dict) else [choice]:
            region.qualifiers += build_qualifiers(control, str(item))
