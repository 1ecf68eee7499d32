"""Parsing timestamps, and comparing them."""

from datetime import timedelta

import pytest

from chartreview.notes.dates import DateOrderConflictError, UnreadableDateError, parse_timestamp


def format_as_written(timestamp):
    if not timestamp.has_time:
        return timestamp.local.date().isoformat()
    if timestamp.utc_offset is None:
        return timestamp.local.replace(tzinfo=None).isoformat()
    return timestamp.to_datetime().isoformat()


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("2021-06-09", "2021-06-09"),
        ("2021-06-09 00:00:00", "2021-06-09"),
        ("2021-06-09T22", "2021-06-09T22:00:00"),
        ("2021-06-09T22:15:00-05:00", "2021-06-09T22:15:00-05:00"),
        ("2021-06-09T22:15:00Z", "2021-06-09T22:15:00+00:00"),
        ("2021-06-09 22:15:00.0000000 +05:30", "2021-06-09T22:15:00+05:30"),
        ("9 June 2021 22:15 UTC+3", "2021-06-09T22:15:00+03:00"),
        ("9 June 2021 10:15 PM CST", "2021-06-09T22:15:00"),
        ("09-JUN-21", "2021-06-09"),
        ("09-JUN-21 10.15.00.000000000 PM", "2021-06-09T22:15:00"),
        ("09-JUN-21 12.15.00.000000 AM -05:00", "2021-06-09T00:15:00-05:00"),
        ("19.06.2021 22.15", "2021-06-19T22:15:00"),
        ("09JUN2021:22:15:00.000", "2021-06-09T22:15:00"),
        ("09JUN21:22:15:00", "2021-06-09T22:15:00"),
        ("20210609221500", "2021-06-09T22:15:00"),
        ("202106092215", "2021-06-09T22:15:00"),
        ("44356.5", "2021-06-09T12:00:00"),
    ],
)
def test_a_timestamp_keeps_its_precision_and_its_local_time(value, expected):
    assert format_as_written(parse_timestamp(value)) == expected


@pytest.mark.parametrize("value", ["", ".", "#N/A", "NaT", "None", "UNK"])
def test_a_missing_value_is_no_timestamp(value):
    assert parse_timestamp(value) is None


@pytest.mark.parametrize("value", ["2021-06", "2021", "22440", "soon"])
def test_a_partial_date_or_an_ambiguous_day_count_is_unreadable(value):
    with pytest.raises(UnreadableDateError):
        parse_timestamp(value)


def test_a_date_that_is_valid_only_in_the_other_order_is_a_conflict():
    with pytest.raises(DateOrderConflictError):
        parse_timestamp("06/19/2021", "day-first")


@pytest.mark.parametrize(
    ("later", "earlier", "hours"),
    [
        ("2021-06-09T22:00-05:00", "2021-06-09 20:00", 2),
        ("2021-06-09T22:00-05:00", "2021-06-09T20:00Z", 7),
        ("2021-06-09 22:00", "2021-06-09T20:00+09:00", 2),
    ],
)
def test_offsets_count_only_if_both_timestamps_have_one(later, earlier, hours):
    assert parse_timestamp(later).subtract(parse_timestamp(earlier)) == timedelta(hours=hours)


def test_a_time_in_utc_is_converted_to_the_configured_zone_to_be_compared_with_a_clock_time(settings):
    settings.TIME_ZONE = "Asia/Tokyo"
    assert parse_timestamp("2021-06-09T13:00Z").subtract(parse_timestamp("2021-06-09 20:00")) == timedelta(hours=2)
