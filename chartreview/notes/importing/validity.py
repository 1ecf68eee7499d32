"""Recognising the rows of notes that their source system has withdrawn."""

from chartreview.notes.columns import normalize_name
from chartreview.notes.missing_values import is_missing_identifier
from chartreview.notes.tables import Table, TableRow

FALSE_VALUES = ("0", "0.0", "0,0", "n", "no", "f", "false")
PLACEHOLDER_DATE_PREFIXES = ("0000-00-00", "0001-01-01", "1753-01-01", "1899-12-30", "1900-01-01", "9999-12-31")
"""The dates that databases store where a column of deletion times cannot be NULL."""

MARKED_AS_ERROR_REASON = "Skipped for being marked as an error"
DELETED_REASON = "Skipped for being deleted"
SUPERSEDED_REASON = "Skipped for being superseded"
REJECTED_REASON = "Skipped for being rejected"
REASONS_BY_STATUS = {
    **dict.fromkeys(("deleted", "retracted", "void", "voided"), DELETED_REASON),
    **dict.fromkeys(("enteredinerror", "inerror", "erroneous"), MARKED_AS_ERROR_REASON),
    **dict.fromkeys(("superseded", "replaced"), SUPERSEDED_REASON),
    "rejected": REJECTED_REASON,
}
"""Keyed by the normalised status."""
EPIC_STATUS_CODE_COLUMN = normalize_name("NOTE_STATUS_C")
EPIC_DELETED_STATUS_CODES = ("4", normalize_name("4.0"))


class ValidityChecker:
    """Reads the columns of `table` that mean `error`, `deleted` or `status`."""

    def __init__(self, table: Table) -> None:
        self._flag_reasons = {
            **dict.fromkeys(table.find_columns("error"), MARKED_AS_ERROR_REASON),
            **dict.fromkeys(table.find_columns("deleted"), DELETED_REASON),
        }
        self._status_reasons = {
            column: _get_status_reasons(table.header[column]) for column in table.find_columns("status")
        }

    def find_skip_reason(self, row: TableRow) -> str | None:
        for column, reason in self._flag_reasons.items():
            if _is_flag_set(row.get_value(column)):
                return reason
        for column, reasons_by_status in self._status_reasons.items():
            if status_reason := reasons_by_status.get(normalize_name(row.get_value(column))):
                return status_reason
        return None


def _get_status_reasons(column_name: str) -> dict[str, str]:
    if normalize_name(column_name) == EPIC_STATUS_CODE_COLUMN:
        return REASONS_BY_STATUS | dict.fromkeys(EPIC_DELETED_STATUS_CODES, DELETED_REASON)
    return REASONS_BY_STATUS


def _is_flag_set(value: str) -> bool:
    """Return whether `value` is a true flag, or the time, author or category of a deletion."""
    if is_missing_identifier(value):
        return False
    return value.lower() not in FALSE_VALUES and not value.startswith(PLACEHOLDER_DATE_PREFIXES)
