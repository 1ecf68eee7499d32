"""Reads the rows of a REDCap export: unopened forms, missing data codes, repeating instruments and double entry."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

from annotations.importing import redcap_columns
from annotations.importing.answer_words import SIDE_BY_VALUE, normalize_value
from annotations.importing.columns import WIDE_MEANINGS
from annotations.importing.rows import AnswerRecord, RowReader
from annotations.phenotypes.scales import AnswerSide
from chartreview.lib.formatting import format_count
from chartreview.notes.tables import TableRow

SAVED_STATUSES = ("1", "2", "unverified", "complete")
DOUBLE_ENTRY_PATTERN = re.compile(r"(?P<record>.+)--(?P<entry>[12])")
MERGED_RECORD_RATER = "redcap-merged"
EMPTY_ROW_REASON = "Skipped for having no answers"
MERGED_REASON = "Skipped, because the merged record replaces this data entry"
INCOMPLETE_REASON = "Not read as absent, because the form is incomplete or was never opened"
NO_STATUS_REASON = "Not read as absent, because nothing is ticked and the export does not have the form’s status"
MISSING_CODE_REASON = "Not read as absent, because the question has a missing data code"


class CheckboxField(NamedTuple):
    """The column indexes of a question that has one checkbox for each choice."""

    answer_columns: list[int]
    choice_columns: list[int]
    """Also includes the choices that are not imported, such as "None"."""
    missing_code_columns: list[int]
    status_column: int | None
    form_columns: list[int]
    """The imported columns of the whole form."""


class RedcapReader:
    """`unmarked_absent` also reads an unticked box as absent if only the form's status says that it is unfinished."""

    def __init__(self, row_reader: RowReader, *, unmarked_absent: bool) -> None:
        self.dropped_box_count = 0
        self._row_reader = row_reader
        self._table = row_reader.table
        self._unmarked_absent = unmarked_absent
        self._record_column = redcap_columns.find_record_column(self._table.header)
        self._fields = self._list_checkbox_fields()
        self._checkbox_columns = {column for field in self._fields for column in field.choice_columns}

    @property
    def remarks(self) -> list[str]:
        if not self.dropped_box_count:
            return []
        answers = format_count(self.dropped_box_count, "negative answer")
        return [f"Left unlabelled, because an unticked box in those rows may not mean no: {answers}."]

    def read_records(
        self, find_known_ids: Callable[[Collection[str]], Collection[str]], rater: str
    ) -> list[AnswerRecord]:
        """`find_known_ids` returns those of its ids that name a chart. `rater` is the only rater to import, if any."""
        rows = [replace(row, cells=row.cells.copy()) for row in self._row_reader.rows]
        for column in (self._row_reader.id_column, self._row_reader.rater_column):
            if column is not None and column != self._record_column:
                self._fill_from_record(rows, column)
        records = []
        for row in rows:
            earlier_box_count = self.dropped_box_count
            self._clear_unanswered_boxes(row)
            record = self._row_reader.read_record(row)
            if record.problem or not record.is_empty:
                records.append(record)
            elif self.dropped_box_count == earlier_box_count:  # otherwise the row is already reported
                self._table.skipped.add(EMPTY_ROW_REASON, row.number)
        return list(self._assign_data_entry_raters(records, find_known_ids, rater))

    def _list_checkbox_fields(self) -> list[CheckboxField]:
        header = self._table.header
        answer_columns = self._row_reader.list_columns(*WIDE_MEANINGS)
        status_columns = redcap_columns.list_status_columns(header)
        columns_by_field = defaultdict(list)
        for column, name in enumerate(header):
            if checkbox := redcap_columns.parse_checkbox(name):
                columns_by_field[checkbox.field, status_columns[column]].append(column)
            elif column in answer_columns and status_columns[column] is not None and self._has_unchecked_cell(column):
                columns_by_field[name, status_columns[column]].append(column)  # a checkbox that the user has renamed
        fields = []
        for (_, status_column), columns in columns_by_field.items():
            missing_code_columns = [
                column
                for column in columns
                if column not in answer_columns
                and redcap_columns.is_missing_code(header[column], self._row_reader.values)
            ]
            fields.append(
                CheckboxField(
                    answer_columns=[column for column in columns if column in answer_columns],
                    choice_columns=columns,
                    missing_code_columns=missing_code_columns,
                    status_column=status_column,
                    form_columns=[column for column in answer_columns if status_columns[column] == status_column],
                )
            )
        return fields

    def _has_unchecked_cell(self, column: int) -> bool:
        return any(row.get_value(column).casefold() == "unchecked" for row in self._row_reader.rows)

    def _fill_from_record(self, rows: list[TableRow], column: int) -> None:
        """Copy `column` into the rows that lack it, since REDCap exports a field only in the row of its own form.

        The source is the non-repeating row of the same record and event. If only one event has the field, it is the
        source for all events.
        """
        event_column = redcap_columns.find_event_column(self._table.header)
        instance_column = redcap_columns.find_instance_column(self._table.header)
        source_cells = {
            (row.get_value(self._record_column), row.get_value(event_column)): row.cells[column]
            for row in rows
            if row.get_value(column) and not row.get_value(instance_column)
        }
        events = {event for _, event in source_cells}
        for row in rows:
            if not row.get_value(column) and (record_id := row.get_value(self._record_column)):
                event = min(events) if len(events) == 1 else row.get_value(event_column)
                row.cells[column] = source_cells.get((record_id, event), "")

    def _clear_unanswered_boxes(self, row: TableRow) -> None:
        """REDCap exports a checkbox as unticked even if nobody has seen it."""
        for field in self._fields:
            unticked_columns = [column for column in field.answer_columns if _is_unticked(row.cells[column])]
            if unticked_columns and (reason := self._find_reason_to_drop(row, field)):
                self._table.skipped.add(reason, row.number)
                self.dropped_box_count += len(unticked_columns)
                for column in unticked_columns:
                    row.cells[column] = ""

    def _find_reason_to_drop(self, row: TableRow, field: CheckboxField) -> str | None:
        if any(_is_ticked(row.cells[column]) for column in field.missing_code_columns):
            return MISSING_CODE_REASON
        if normalize_value(row.get_value(field.status_column)) in SAVED_STATUSES:
            return None
        has_tick = any(_is_ticked(row.cells[column]) for column in field.choice_columns)
        if field.status_column is None:
            return None if has_tick or self._unmarked_absent else NO_STATUS_REASON
        if self._unmarked_absent and (has_tick or any(self._has_entry(row, column) for column in field.form_columns)):
            return None
        return INCOMPLETE_REASON

    def _has_entry(self, row: TableRow, column: int) -> bool:
        if column in self._checkbox_columns:
            return _is_ticked(row.cells[column])
        return bool(row.get_value(column))

    def _assign_data_entry_raters(
        self, records: list[AnswerRecord], find_known_ids: Callable[[Collection[str]], Collection[str]], rater: str
    ) -> Iterator[AnswerRecord]:
        """Read the records `7--1` and `7--2` as two raters of record 7, unless a reviewer has merged them into `7`."""
        record_ids = [record.row.get_value(self._record_column) for record in records]
        entries = {record_id: match for record_id in record_ids if (match := DOUBLE_ENTRY_PATTERN.fullmatch(record_id))}
        is_chart_id = self._row_reader.id_column == self._record_column
        if entries and is_chart_id:
            for chart_id in find_known_ids(entries.keys()):
                del entries[chart_id]
        merged_ids = set(record_ids) - entries.keys()
        for record, record_id in zip(records, record_ids, strict=True):
            entry = entries.get(record_id)
            if not entries:
                yield self._row_reader.require_rater(record)
            elif entry is None:
                yield record._replace(rater=(record.rater or MERGED_RECORD_RATER) if rater else "")
            elif entry["record"] in merged_ids and not rater:
                self._table.skipped.add(MERGED_REASON, record.row.number)
            else:
                external_id = entry["record"] if is_chart_id else record.external_id
                yield record._replace(external_id=external_id, rater=record.rater or f"redcap-entry-{entry['entry']}")


def _is_ticked(cell: str) -> bool:
    return SIDE_BY_VALUE.get(normalize_value(cell)) == AnswerSide.POSITIVE


def _is_unticked(cell: str) -> bool:
    return SIDE_BY_VALUE.get(normalize_value(cell)) == AnswerSide.NEGATIVE
