"""Turns records into cells, each of which is one recognized answer for one chart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from annotations.importing.answer_words import EMPTY_SELECTION_VALUES, is_answer_word, normalize_value
from annotations.importing.marks import PRESENCE_CONTROL_NAMES, Mark
from annotations.importing.rows import AnswerRecord
from annotations.importing.values import ValueReader, find_option
from annotations.phenotypes.models import MAX_PHENOTYPE_COUNT, MAX_PHENOTYPE_NAME_LENGTH
from annotations.phenotypes.scales import MAX_OPTION_LENGTH, AnswerScale, AnswerSide, ScaleOption
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.columns import KNOWN_COLUMN_NAMES, normalize_name
from chartreview.notes.formats.decoding import sanitize_text
from chartreview.notes.tables import TableRow

MAX_LISTED_VALUE_COUNT = 20
MAPPING_ADVICE = "Choose what such a value means in the preview, or with --value VALUE=MEANING"
# None stands for an unrecognized answer. The earliest side in each order wins.
SIDE_ORDER_WITHIN_REGION = (None, AnswerSide.NEGATIVE, AnswerSide.SENIOR, AnswerSide.POSITIVE)
SIDE_ORDER_ACROSS_REGIONS = (AnswerSide.POSITIVE, AnswerSide.SENIOR, None, AnswerSide.NEGATIVE)


class AnswerCell(NamedTuple):
    row: TableRow
    chart_id: int
    rater: str
    value: str
    """Normalized, and never blank."""

    def parse_answer(self, phenotype_name: str, scale: AnswerScale) -> ScaleOption:
        """Return the option of `scale` that `value` names. The scale can have changed since the file was read."""
        if option := find_option(self.value, scale):
            return option
        raise self.row.build_error(_describe_valid_answers(f"“{phenotype_name}”", scale))


class CellCollector:
    """Collects the cells of one file.

    An unrecognized answer is an error, unless `skips_unrecognized` is true. `answer_column` is the name of the column
    of answers in a long file.
    """

    def __init__(self, values: ValueReader, *, skips_unrecognized: bool, answer_column: str = "") -> None:
        self.unrecognized_values: Counter[str] = Counter()
        self.has_marks = False
        self._values = values
        self._skips_unrecognized = skips_unrecognized
        self._answer_column = answer_column
        self._cells_by_name: dict[str, list[AnswerCell]] = defaultdict(list)
        self._spellings: dict[str, str] = {}
        self._unnamed_values: Counter[str] = Counter()
        self._missing_count = 0
        self._first_error: UserError | None = None
        self._resolve_name = cache(self._get_first_spelling)

    @property
    def remarks(self) -> list[str]:
        remarks = []
        if self._missing_count:
            remarks.append(f"Left unlabelled for being a missing value: {format_count(self._missing_count, 'answer')}.")
        if self.unrecognized_values:
            answers = _describe_values(self.unrecognized_values)
            remarks.append(f"Left unlabelled for being neither yes, no nor unsure: {answers}. {MAPPING_ADVICE}.")
        if self._unnamed_values:
            remarks.append(f"Left out for naming no phenotype: {_describe_values(self._unnamed_values)}.")
        return remarks

    def collect(
        self, matches: Sequence[tuple[AnswerRecord, Sequence[int]]], wide_names: Iterable[str], *, unmarked_absent: bool
    ) -> dict[str, list[AnswerCell]]:
        """Return the cells by phenotype name. `matches` pairs each record with the ids of its charts."""
        self.has_marks = any(record.marks for record, _ in matches)
        column_names = list(map(self._resolve_name, wide_names))
        for name in column_names:
            self._cells_by_name[name] = []
        for record, chart_ids in matches:
            self._add_answers(record, chart_ids)
        if self.has_marks:
            self._add_marks(matches, unmarked_absent=unmarked_absent)
        if self._first_error:
            raise self._first_error
        for name, cells in self._cells_by_name.items():
            if len(name) > MAX_PHENOTYPE_NAME_LENGTH:
                raise _build_long_name_error(name, cells, is_column=name in column_names)
        return dict(self._cells_by_name)

    def _add_answers(self, record: AnswerRecord, chart_ids: Sequence[int]) -> None:
        for name, cell in zip(record.names, record.cells, strict=True):
            if value := self._values.read_answer(name, cell):
                cells = self._cells_by_name[self._resolve_name(name)]
                cells += [AnswerCell(record.row, chart_id, record.rater, value) for chart_id in chart_ids]
            elif value is None:
                self._add_unrecognized_answer(record.row, name, cell)
            elif cell.strip():
                self._missing_count += 1

    def _add_unrecognized_answer(self, row: TableRow, name: str, cell: str) -> None:
        """The error is deferred, so that the preview can ask about all such values at once."""
        value = normalize_value(cell)
        self.unrecognized_values[value] += 1
        if self._skips_unrecognized or self._first_error:
            return
        subject = f"the column “{self._answer_column}” for “{name}”" if self._answer_column else f"“{name}”"
        cause = _describe_valid_answers(subject, self._values.get_scale(name))
        if is_answer_word(value):  # any other value could be note text
            cause += f", but it is “{value}”"
        self._first_error = row.build_error(f"{cause}. {MAPPING_ADVICE}")

    def _add_marks(self, matches: Sequence[tuple[AnswerRecord, Sequence[int]]], *, unmarked_absent: bool) -> None:
        """Add one cell for each chart, rater and marked phenotype, unless that rater answered it explicitly."""
        list_controls = {mark.control for record, _ in matches for mark in record.marks if mark.name}
        answers: dict[tuple[int, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        first_rows: dict[tuple[int, str], TableRow] = {}
        answered_names: dict[tuple[int, str], set[str]] = defaultdict(set)
        for record, chart_ids in matches:
            marked_answers = [self._read_mark(mark, list_controls) for mark in record.marks]
            for chart_id in chart_ids:
                key = chart_id, record.rater
                first_rows.setdefault(key, record.row)
                answered_names[key].update(
                    normalize_name(name) for name, cell in zip(record.names, record.cells, strict=True) if cell.strip()
                )
                for name, value in filter(None, marked_answers):
                    answers[key][name].append(value)

        marked_names = dict.fromkeys(
            name for chart_answers in answers.values() for name, values in chart_answers.items() if name and any(values)
        )
        for key, row in first_rows.items():
            chart_answers = answers[key]
            # An answer such as "Unsure" that names no phenotype could apply to any of them.
            default_values = ["absent"] if unmarked_absent and "" not in chart_answers else [""]
            for name in marked_names:
                value = self._select_value(name, chart_answers.get(name, default_values), SIDE_ORDER_ACROSS_REGIONS)
                if value and normalize_name(name) not in answered_names[key]:
                    self._cells_by_name[name].append(AnswerCell(row, *key, value))

    def _read_mark(self, mark: Mark, list_controls: set[str]) -> tuple[str, str] | None:
        """Return the phenotype name and the answer, of which each is "" if unknown, or None for "None of these".

        A mark with no name answers for its control, as a span labelled "Yes" does for the control "obesity".
        """
        name = mark.name
        if not name and mark.control not in list_controls and self._is_phenotype_name(mark.control):
            name = mark.control
        if not name:
            unnamed_values = set(map(normalize_value, mark.qualifiers)) - EMPTY_SELECTION_VALUES
            unnamed_values -= self._values.blank_values
            self._unnamed_values.update(unnamed_values)
            return ("", "") if unnamed_values else None
        values = []
        for qualifier in mark.qualifiers or ["present"]:
            value = self._values.read_qualifier(name, qualifier)
            if value is None:
                self.unrecognized_values[normalize_value(qualifier)] += 1
            elif not value:
                self._missing_count += 1
            values.append(value or "")
        return self._resolve_name(name), self._select_value(name, values, SIDE_ORDER_WITHIN_REGION)

    def _is_phenotype_name(self, control: str) -> bool:
        is_generic = (
            normalize_name(control).removesuffix("s") in KNOWN_COLUMN_NAMES
            or control.casefold() in PRESENCE_CONTROL_NAMES
        )
        return not is_generic and not self._values.is_answer(control)

    def _select_value(self, name: str, values: Sequence[str], side_order: Sequence[AnswerSide | None]) -> str:
        if len(values) == 1:
            return values[0]
        scale = self._values.get_scale(name)
        options = {value: find_option(value, scale) for value in values}
        ranks = {
            value: side_order.index(AnswerSide(option.side) if option else None) for value, option in options.items()
        }
        return min(ranks, key=ranks.__getitem__)

    def _get_first_spelling(self, name: str) -> str:
        """Return the first spelling of `name` in the file. Case and punctuation do not distinguish names."""
        spelling = self._spellings.setdefault(normalize_name(name), " ".join(sanitize_text(name).split()))
        if len(self._spellings) > MAX_PHENOTYPE_COUNT:
            raise UserError(
                f"The file names more than {MAX_PHENOTYPE_COUNT} phenotypes, which is the most that a study can have. "
                "Leave some columns out, or divide the phenotypes between studies."
            )
        if spelling.count("+") != name.count("+"):
            raise UserError(
                f"“{spelling}” and “{name}” would be one phenotype, since punctuation in names is ignored. "
                "Write the difference in words."
            )
        return spelling


def _describe_valid_answers(subject: str, scale: AnswerScale) -> str:
    return f"{subject} must be 1 or 0, yes or no, {', '.join(scale.side_by_answer)}, or empty"


def _describe_values(counts: Counter[str]) -> str:
    """Return text such as "3 answers (“maybe”, “never”)"."""
    values = [
        f"“{sanitize_text(value[:MAX_OPTION_LENGTH])}”" for value, _ in counts.most_common(MAX_LISTED_VALUE_COUNT)
    ]
    return f"{format_count(counts.total(), 'answer')} ({', '.join(values)})"


def _build_long_name_error(name: str, cells: Sequence[AnswerCell], *, is_column: bool) -> UserError:
    """Quote `name` only if it is from the header, since a cell could hold note text."""
    limit = f"longer than {MAX_PHENOTYPE_NAME_LENGTH} characters"
    if is_column:
        return UserError(f"The name of the column “{name}” is {limit}. Shorten it, or leave the column out.")
    return cells[0].row.build_error(f"the name of a phenotype is {limit}")
