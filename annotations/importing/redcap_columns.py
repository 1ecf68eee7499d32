"""The column names of REDCap's exports. A raw export has variable names, and a label export has the questions."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from annotations.importing.answer_words import MISSING_CODE_LABELS, normalize_value
from annotations.importing.values import ValueReader
from chartreview.notes.columns import normalize_name
from chartreview.notes.missing_values import is_missing_or_unknown

# pandas numbers a repeated name as "Complete?.1", and `number_repeated_names` as "Complete? (2)".
STATUS_PATTERN = re.compile(r".+_complete|complete\?(?:\.\d+| \(\d+\))?", re.IGNORECASE)
METADATA_PATTERN = re.compile(
    r"redcap.*|event name|repeat instrument|repeat instance|data access group|survey identifier", re.IGNORECASE
)
RAW_CHECKBOX_PATTERN = re.compile(r"(?P<field>.+?)___(?P<choice>\w+)")
LABELLED_CHECKBOX_PATTERN = re.compile(
    r"(?P<field>.*?)\s*\(choice=(?P<choice>.*)\)(?: \(\d+\))?", re.DOTALL | re.IGNORECASE
)
CUSTOM_MISSING_CODE_PATTERN = re.compile(r"_[789]+")  # a column name has an underscore for the minus sign of -999
MAX_COLUMN_NAME_LENGTH = 2000


class Checkbox(NamedTuple):
    field: str
    choice: str


def is_redcap_export(header: Sequence[str]) -> bool:
    return any(normalize_name(name) == "recordid" or is_metadata(name) or parse_checkbox(name) for name in header)


def is_metadata(name: str) -> bool:
    return bool(STATUS_PATTERN.fullmatch(name) or METADATA_PATTERN.fullmatch(name))


def parse_checkbox(name: str) -> Checkbox | None:
    """Parse `dx___1` or "Diagnoses (choice=Gout)"."""
    if len(name) > MAX_COLUMN_NAME_LENGTH:  # the patterns take quadratic time
        return None
    name = unicodedata.normalize("NFKC", name)
    match = LABELLED_CHECKBOX_PATTERN.fullmatch(name) or RAW_CHECKBOX_PATTERN.fullmatch(name)
    return Checkbox(match["field"], match["choice"]) if match else None


def is_missing_code(name: str, values: ValueReader) -> bool:
    """Return whether `name` is the extra checkbox column that REDCap exports for a missing data code."""
    checkbox = parse_checkbox(name)
    if checkbox is None:
        return False
    choice = normalize_value(checkbox.choice)
    return bool(
        is_missing_or_unknown(checkbox.choice)
        or choice in (*MISSING_CODE_LABELS, "unknown")
        or CUSTOM_MISSING_CODE_PATTERN.fullmatch(choice)
        or choice.replace("_", "-") in values.blank_values
    )


def is_answer_choice(name: str, values: ValueReader) -> bool:
    """Return whether `name` is a checkbox whose choice is an answer, as in "Smoker (choice=No)". A code is not one."""
    checkbox = parse_checkbox(name)
    return checkbox is not None and not checkbox.choice.isdecimal() and values.is_answer(checkbox.choice)


def list_status_columns(header: Sequence[str]) -> list[int | None]:
    """Return, for each column, the column with the status of its form. A status follows the fields of its form."""
    status_columns = []
    status_column = None
    for column in reversed(range(len(header))):
        if STATUS_PATTERN.fullmatch(header[column]):
            status_column = column
        status_columns.append(status_column)
    return status_columns[::-1]


def find_record_column(header: Sequence[str]) -> int:
    """The record id is the first field of a project, and can have any name."""
    first_named_column = next(column for column, name in enumerate(header) if name)
    column = _find_column(header, ("recordid",))
    return first_named_column if column is None else column


def find_event_column(header: Sequence[str]) -> int | None:
    return _find_column(header, ("redcapeventname", "eventname"))


def find_instance_column(header: Sequence[str]) -> int | None:
    return _find_column(header, ("redcaprepeatinstance", "repeatinstance"))


def number_repeated_names(header: list[str]) -> dict[int, str]:
    """Make the names in `header` unique, since questions can have equal labels. Return the old names by column."""
    counts: Counter[str] = Counter()
    repeated_names = {}
    for column, name in enumerate(header):
        key = normalize_name(name)
        counts[key] += 1
        if key and counts[key] > 1:
            repeated_names[column] = name.strip()
            header[column] = f"{name.strip()} ({counts[key]})"
    return repeated_names


def _find_column(header: Sequence[str], normalized_names: Collection[str]) -> int | None:
    return next((column for column, name in enumerate(header) if normalize_name(name) in normalized_names), None)
