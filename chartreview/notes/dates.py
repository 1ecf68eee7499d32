"""Parsing dates in any common format, without guessing whether the day or the month comes first.

A date can identify a patient, so no error message quotes one.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache

from dateutil import parser
from django.db import models

from chartreview.lib.exceptions import UserError
from chartreview.notes.missing_values import is_missing_identifier
from chartreview.notes.timestamps import Timestamp

MAX_DATE_LENGTH = 60
VALID_YEARS = range(1800, 3000)
YEAR_LAST_PATTERN = re.compile(r"(?P<first>\d{1,2})([-/. ]) ?(?P<second>\d{1,2})\2 ?(?:\d{4}|\d{2})(?!\d)")
SPREADSHEET_SERIAL_PATTERN = re.compile(r"\d{5}(?:[.,]\d+)?")
SPREADSHEET_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
MIN_SPREADSHEET_SERIAL = 29_221
"""1 January 1980. A smaller number could also be a recent date of SAS or Stata, which count days from 1960."""
SECONDS_PER_DAY = 86_400
SAS_TIME_SEPARATOR_PATTERN = re.compile(r"(?:(?<=[A-Za-z]{3}\d{4})|(?<=\d[A-Za-z]{3}\d{2})):")  # 31MAR2024:14:00
# As in Oracle's 31-MAR-24 02.00.00.000000 PM.
DOTTED_TIME_PATTERN = re.compile(r"\A(?P<date>\S{6,} )(?P<time>\d{1,2}\.\d{2}(?:\.\d{2})?)(?!\d)")
OFFSET_PREFIX_PATTERN = re.compile(r"(?:UTC|GMT)(?=[-+]\d)")  # dateutil reads UTC+3 as three hours west
COMPACT_TIMESTAMP_PATTERN = re.compile(r"\d{9}")
# dateutil takes a missing component from its default, so a date is complete only if both defaults give one result.
PARSER_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


class DateOrder(models.TextChoices):
    DAY_FIRST = "day-first", "Day first: 03/04/2024 is 3 April"
    MONTH_FIRST = "month-first", "Month first: 03/04/2024 is 4 March"


class AmbiguousDatesError(UserError):
    def __init__(self) -> None:
        super().__init__(
            "The day and the month in the dates could be swapped. Choose the date order: day-first or month-first."
        )


class UnreadableDateError(UserError):
    def __init__(self, message: str = "A date cannot be read. Write it as 2024-03-31.") -> None:
        super().__init__(message)


class DateOrderConflictError(UnreadableDateError):
    """A date is valid only in the opposite of `order`, so the file's other dates may be misread."""

    def __init__(self, order: str) -> None:
        super().__init__(f"A date cannot be read {order.replace('-', ' ')}.")


def detect_date_order(values: Iterable[str]) -> str:
    """Return the `DateOrder` of the first of `values` that is valid in only one order, or "" if none needs an order.

    Raise `AmbiguousDatesError` if an order is needed and no value determines it.
    """
    is_ambiguous = False
    for value in values:
        match = YEAR_LAST_PATTERN.match(value.strip())
        if not match:
            continue
        if order := _get_only_valid_order(match):
            return order
        first = int(match["first"])
        second = int(match["second"])
        if first != second and max(first, second) <= 12:
            is_ambiguous = True
    if is_ambiguous:
        raise AmbiguousDatesError
    return ""


def parse_date(value: str, order: str = "") -> datetime | None:
    """Return the clock time of `parse_timestamp`, without its UTC offset."""
    timestamp = parse_timestamp(value, order)
    return timestamp.local if timestamp else None


@lru_cache(4096)
def parse_timestamp(value: str, order: str = "") -> Timestamp | None:
    """Return `value` as written, or None if it is missing. `order` is a `DateOrder`, or "" if none is known."""
    value = value.strip()
    if is_missing_identifier(value):
        return None
    with suppress(ValueError, ArithmeticError):
        parsed = _parse_any_format(value, order)
        if parsed.year in VALID_YEARS:
            return Timestamp.from_datetime(parsed)
    raise UnreadableDateError


def _parse_any_format(value: str, order: str) -> datetime:
    if SPREADSHEET_SERIAL_PATTERN.fullmatch(value):
        return _parse_spreadsheet_serial(value)
    if not COMPACT_TIMESTAMP_PATTERN.match(value):  # `fromisoformat` would take its ninth digit for the separator
        with suppress(ValueError):
            return datetime.fromisoformat(value)
    if len(value) > MAX_DATE_LENGTH:
        raise UnreadableDateError
    match = YEAR_LAST_PATTERN.match(value)
    if not match:
        return _parse_complete_date(value, day_first=False)
    # dateutil silently swaps the day and the month if the requested order gives no valid date.
    if order and _get_only_valid_order(match) not in ("", order):
        raise DateOrderConflictError(order)
    day_first = (order or detect_date_order([value])) == DateOrder.DAY_FIRST
    parsed = _parse_complete_date(value, day_first=day_first)
    if parsed.day != int(match["first" if day_first else "second"]):
        raise UnreadableDateError
    return parsed


def _get_only_valid_order(match: re.Match[str]) -> str:
    """Return the `DateOrder` in which a match of `YEAR_LAST_PATTERN` is valid, or "" if it is in both or neither."""
    first = int(match["first"])
    second = int(match["second"])
    if second <= 12 < first <= 31:
        return DateOrder.DAY_FIRST.value
    if first <= 12 < second <= 31:
        return DateOrder.MONTH_FIRST.value
    return ""


def _parse_spreadsheet_serial(value: str) -> datetime:
    days = float(value.replace(",", "."))
    if days < MIN_SPREADSHEET_SERIAL:
        raise UnreadableDateError
    return SPREADSHEET_EPOCH + timedelta(seconds=round(days * SECONDS_PER_DAY))


def _parse_complete_date(value: str, *, day_first: bool) -> datetime:
    value = SAS_TIME_SEPARATOR_PATTERN.sub(" ", value)
    value = DOTTED_TIME_PATTERN.sub(_replace_dots_in_time, value)
    value = OFFSET_PREFIX_PATTERN.sub("", value)
    # A zone's abbreviation is ambiguous, so it gives no offset.
    parsed, parsed_with_other_default = (
        parser.parse(value, default=default, dayfirst=day_first, tzinfos=lambda _, offset: offset)
        for default in PARSER_DEFAULTS
    )
    if parsed != parsed_with_other_default:
        raise UnreadableDateError
    return parsed


def _replace_dots_in_time(match: re.Match[str]) -> str:
    return match["date"] + match["time"].replace(".", ":")
