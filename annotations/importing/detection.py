"""Detects the system that wrote a file of labels, and the meaning of each of its columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import cache

from annotations.importing import redcap_columns
from annotations.importing.answer_words import HEDGE_VALUES, normalize_value
from annotations.importing.columns import (
    ANNOTATIONS_MEANING,
    ANSWERS_MEANING,
    ID_MEANINGS,
    LABEL_COLUMN_MEANINGS,
    NAMES_MEANING,
    QUALIFIER_MEANING,
)
from annotations.importing.name_lists import STRUCTURED_CELL_PATTERN, is_structured
from annotations.importing.values import ValueReader
from chartreview.notes.columns import KNOWN_COLUMN_NAMES, normalize_name, parse_name_lists
from chartreview.notes.missing_values import is_missing
from chartreview.notes.tables import IGNORE_MEANING, Table, TableRow

MAX_UNRECOGNIZED_VALUE_COUNT = 10
COLUMN_NAMES = parse_name_lists(
    {
        "generic_id": "id data.id record_id study_id",
        "note_id": "note_ref documentreference_ref documentreference_id diagnosticreport_ref diagnosticreport_id",
        "encounter_id": "encounter_ref",
        "answer": "answer label value present positive result status",
        NAMES_MEANING: "phenotypes labels label phenotype cats entities",
        QUALIFIER_MEANING: "assertion negated negation is_negated polarity certainty experiencer sublabel_value",
        ANNOTATIONS_MEANING: "annotations completions",
        "label_studio_metadata": (
            "annotation_id annotator created_at updated_at lead_time agreement history was_cancelled ground_truth"
        ),
    }
)
NON_PHENOTYPE_PATTERN = re.compile(r"sex|gender|cohort|weight|unsure|comments?|unnamed: \d+", re.IGNORECASE)
# Values that occur among yes and no, but whose meaning only the user knows.
CODED_ANSWER_PATTERN = re.compile(r"-\d+|99+|not .+")


class LabelLayout(StrEnum):
    PLAIN = "plain"
    REDCAP = "redcap"
    LABEL_STUDIO_TASKS = "label_studio_tasks"
    LABEL_STUDIO_FLAT = "label_studio_flat"

    @property
    def is_label_studio(self) -> bool:
        return self in (LabelLayout.LABEL_STUDIO_TASKS, LabelLayout.LABEL_STUDIO_FLAT)


def detect_label_layout(header: Sequence[str], file_format: str) -> LabelLayout:
    names = set(map(normalize_name, header))
    if file_format == "JSON" and names.intersection(COLUMN_NAMES[ANNOTATIONS_MEANING]):
        return LabelLayout.LABEL_STUDIO_TASKS
    if names >= {"annotationid", "annotator"}:
        return LabelLayout.LABEL_STUDIO_FLAT
    return (
        LabelLayout.REDCAP if redcap_columns.is_redcap_export([name.strip() for name in header]) else LabelLayout.PLAIN
    )


class MeaningDetector:
    """Detects the meanings of the columns of `table`. `excluded_columns` are read only if the user says so."""

    def __init__(
        self,
        table: Table,
        rows: Sequence[TableRow],
        layout: LabelLayout,
        values: ValueReader,
        excluded_columns: Collection[int],
    ) -> None:
        table.validate_overrides(LABEL_COLUMN_MEANINGS)
        self.ambiguous_columns: list[int] = []
        """The columns of a flat Label Studio export that could answer for either the task or its regions."""
        self._table = table
        self._rows = rows
        self._layout = layout
        self._values = values
        self._excluded_columns = excluded_columns
        self._names = [normalize_name(name) for name in table.header]
        self._meanings = dict(table.meaning_overrides)
        self._count_cells = cache(self._count_distinct_cells)

    def detect_meanings(self, unit: str) -> list[str]:
        """Return a key of `LABEL_COLUMN_MEANINGS` for each column. `unit` is the study's chart unit."""
        if not ID_MEANINGS.keys() & self._meanings.values():
            self._detect_id_column(unit)
        if self._layout == LabelLayout.LABEL_STUDIO_TASKS:
            self._assign_first(ANNOTATIONS_MEANING, self._find_named_columns(ANNOTATIONS_MEANING))
        else:
            self._assign_first("rater", self._table.find_columns("rater"))
            if not self._detect_long_columns():
                self._detect_wide_columns()
        return [self._meanings.get(column, IGNORE_MEANING) for column in range(len(self._names))]

    def _detect_id_column(self, unit: str) -> None:
        """Prefer the id of the study's chart unit, then the most specific id, and then an id of no stated kind."""
        generic_columns = self._find_named_columns("generic_id")
        candidates = [
            (column, meaning)
            for meaning in ("chart_id", f"{unit}_id", *ID_MEANINGS)
            for column in (*self._table.find_columns(meaning), *self._find_named_columns(meaning))
            if column not in generic_columns
        ]
        candidates += [(column, "chart_id") for column in generic_columns if not self._is_task_number(column)]
        if self._layout == LabelLayout.REDCAP:
            candidates.append((redcap_columns.find_record_column(self._table.header), "chart_id"))
        for column, meaning in candidates:
            if column not in self._meanings:
                self._meanings[column] = meaning
                return

    def _is_task_number(self, column: int) -> bool:
        """Label Studio numbers its tasks itself, and those numbers can equal the ids of unrelated charts."""
        is_task_id = self._layout.is_label_studio and self._names[column] == "id"
        return is_task_id and all(normalize_value(cell).isdecimal() for cell in self._count_cells(column))

    def _detect_long_columns(self) -> bool:
        phenotype_columns = self._table.find_columns("phenotype")
        answer_columns = self._table.find_columns("answer")
        if not phenotype_columns:  # as in `label,value`
            phenotype_columns = [
                column for column in answer_columns if column not in self._meanings and self._has_plain_names(column)
            ]
            answer_columns = []
        answer_columns += [
            column
            for column in self._find_named_columns("answer")
            if column not in (*self._meanings, *phenotype_columns) and self._has_answers(column)
        ]
        if not phenotype_columns or not answer_columns:
            return False
        self._meanings[phenotype_columns[0]] = "phenotype"
        self._meanings[answer_columns[0]] = "answer"
        return True

    def _detect_wide_columns(self) -> None:
        columns = [column for column, name in enumerate(self._names) if name and column not in self._meanings]
        if self._layout == LabelLayout.LABEL_STUDIO_FLAT:
            metadata_columns = self._find_named_columns("label_studio_metadata")
            columns = [column for column in columns if column not in metadata_columns]
        qualifier_columns = self._find_named_columns(QUALIFIER_MEANING)
        answer_columns = [column for column in columns if self._is_phenotype_column(column)]
        # Beside a phenotype's labels, a plain column named "label" or "phenotype" is more likely a description.
        accepts_plain_names = self._layout.is_label_studio or not any(
            self._count_cells(column) for column in answer_columns if column not in qualifier_columns
        )
        for column in columns:
            if column not in answer_columns and self._is_name_column(column, accepts_plain_names=accepts_plain_names):
                self._meanings[column] = NAMES_MEANING
        if NAMES_MEANING in self._meanings.values():
            self._detect_qualifier_columns([column for column in columns if column not in self._meanings])
            answer_columns = [column for column in answer_columns if self._count_cells(column)]
        for column in answer_columns:
            if column not in self.ambiguous_columns:
                self._meanings.setdefault(column, ANSWERS_MEANING)

    def _detect_qualifier_columns(self, columns: Sequence[int]) -> None:
        """Label Studio's flat exports write a choice for a region exactly as they write one for the whole task."""
        name_columns = [column for column, meaning in self._meanings.items() if meaning == NAMES_MEANING]
        has_spans = [any('"start"' in row.cells[column] for column in name_columns) for row in self._rows]
        for column in columns:
            if self._values.find_phenotype(self._table.header[column]):
                continue
            has_answer_name = self._names[column] in COLUMN_NAMES["answer"]
            has_statuses = has_answer_name and any(map(self._values.is_answer, self._count_cells(column)))
            if has_statuses or self._names[column] in COLUMN_NAMES[QUALIFIER_MEANING]:
                self._meanings[column] = QUALIFIER_MEANING
            elif self._layout.is_label_studio and self._could_qualify_spans(column, has_spans):
                self.ambiguous_columns.append(column)

    def _could_qualify_spans(self, column: int, has_spans: Sequence[bool]) -> bool:
        if any(row.get_value(column) and not has_span for row, has_span in zip(self._rows, has_spans, strict=True)):
            return False
        items = (item for cell in self._count_cells(column) for item in cell.strip("[]").split(","))
        words = [item.strip('" ') for item in items]
        return any(self._values.is_answer(word) and not word.isdecimal() for word in words)

    def _is_phenotype_column(self, column: int) -> bool:
        """Return whether `column` is named after a phenotype of the study, or holds the answers for a new one."""
        name = self._table.header[column]
        if self._values.find_phenotype(name):
            return True
        is_reserved = (
            column in self._excluded_columns
            or self._names[column] in KNOWN_COLUMN_NAMES
            or NON_PHENOTYPE_PATTERN.fullmatch(name)
            or redcap_columns.is_metadata(name)
            or redcap_columns.is_missing_code(name, self._values)
            or redcap_columns.is_answer_choice(name, self._values)
        )
        if is_reserved:
            return False
        return self._has_answers(column) or (self._layout == LabelLayout.PLAIN and not self._count_cells(column))

    def _has_answers(self, column: int) -> bool:
        """Tolerate a few invalid values, so that each is reported with its row and does not hide the whole column."""
        answer_counts: Counter[str] = Counter()
        coded_count = 0
        invalid_counts: Counter[str] = Counter()
        # REDCap validates its input, so there a 2 indicates a field with more choices, and never a typing error.
        max_invalid_count = 0 if self._layout == LabelLayout.REDCAP else MAX_UNRECOGNIZED_VALUE_COUNT
        for cell, count in self._count_cells(column).items():
            answer = self._values.read_answer("", cell)
            value = normalize_value(cell)
            if answer:
                answer_counts[answer] += count
            elif answer is None and (value in HEDGE_VALUES or CODED_ANSWER_PATTERN.fullmatch(value)):
                coded_count += count
            elif answer is None:
                invalid_counts[value] += count
            if len(invalid_counts) > max_invalid_count:
                return False
        if answer_counts.keys() == {"checked"} and not redcap_columns.parse_checkbox(self._table.header[column]):
            return False  # a free-text remark, since a checkbox would be unchecked in some row
        return bool(answer_counts) and answer_counts.total() + coded_count >= invalid_counts.total()

    def _is_name_column(self, column: int, *, accepts_plain_names: bool) -> bool:
        name = self._table.header[column]
        cells = self._count_cells(column)
        if name.endswith(".choices") or f"{name}.choices" in self._table.header:  # a JSON object, flattened
            return True
        if any(map(STRUCTURED_CELL_PATTERN.match, cells)):
            return True
        if self._names[column] in COLUMN_NAMES[NAMES_MEANING]:
            return any(map(is_structured, cells)) or (accepts_plain_names and self._has_plain_names(column))
        return accepts_plain_names and bool(cells) and all(map(self._values.find_phenotype, cells))

    def _has_plain_names(self, column: int) -> bool:
        cells = self._count_cells(column)
        has_name = not all(self._values.is_answer(cell) or is_structured(cell) for cell in cells)
        return has_name and not self._has_answers(column)

    def _count_distinct_cells(self, column: int) -> dict[str, int]:
        """Count each distinct cell of `column` that is not missing."""
        counts = Counter(row.cells[column] for row in self._rows)
        return {cell: count for cell, count in counts.items() if not is_missing(cell)}

    def _find_named_columns(self, key: str) -> list[int]:
        return [self._names.index(name) for name in COLUMN_NAMES.get(key, ()) if name in self._names]

    def _assign_first(self, meaning: str, columns: Sequence[int]) -> None:
        if columns and meaning not in self._meanings.values():
            self._meanings.setdefault(columns[0], meaning)
