"""A time from an imported file, with its precision and its UTC offset."""

from datetime import UTC, datetime, time, timedelta, timezone
from typing import NamedTuple, Self

from django.utils.timezone import get_default_timezone

ONE_MINUTE = timedelta(minutes=1)
ONE_DAY = timedelta(days=1)


class Timestamp(NamedTuple):
    local: datetime
    """The clock time as the file wrote it. Its tzinfo is UTC only so that a `DateTimeField` stores it unchanged."""
    utc_offset: int | None = None
    """In minutes east of UTC, or None if the file gave no offset."""

    @classmethod
    def from_datetime(cls, value: datetime) -> Self:
        offset = value.utcoffset()
        return cls(value.replace(tzinfo=UTC), None if offset is None else offset // ONE_MINUTE)

    @property
    def has_time(self) -> bool:
        """False at exactly midnight, which MIMIC-IV, OMOP and spreadsheets write when only the date is known."""
        return self.local.time() != time.min

    @property
    def instant(self) -> datetime:
        """The time in UTC, which orders timestamps. One without an offset is taken to be in UTC."""
        return self.local - self.utc_offset * ONE_MINUTE if self.utc_offset else self.local

    @property
    def upper_bound(self) -> Timestamp:
        """The latest time that this can stand for, which is the end of the day if only the date is known."""
        return self if self.has_time else Timestamp(self.local + ONE_DAY, self.utc_offset)

    def subtract(self, other: Timestamp) -> timedelta:
        """Return the time from `other` to this. Unless both have an offset, their clock times are compared."""
        if self.utc_offset is None or other.utc_offset is None:
            return self._get_clock_time() - other._get_clock_time()
        return self.instant - other.instant

    def to_datetime(self) -> datetime:
        """Return the clock time with its UTC offset, which is 0 if the file gave none."""
        return self.local.replace(tzinfo=timezone((self.utc_offset or 0) * ONE_MINUTE))

    def _get_clock_time(self) -> datetime:
        """Return `local`. A time in UTC does not tell the hospital's clock time, so it is converted to TIME_ZONE."""
        if self.utc_offset == 0 and self.has_time:
            return self.local.astimezone(get_default_timezone()).replace(tzinfo=UTC)
        return self.local
