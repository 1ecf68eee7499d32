"""The stored form of a note scope, and the notes that its window includes."""

import pytest

from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Chart, Note
from chartreview.records.scope import WHOLE_CHART_SCOPE, NoteScope
from tests.support.files import build_csv
from tests.support.records import import_records_csv
from tests.support.studies import import_notes_csv

SCOPE = NoteScope(["Nursing"], 24)
STORED_SCOPE = {"note_types": ["Nursing"], "hours": 24}


def test_a_scope_is_written_with_the_stored_keys():
    assert SCOPE.to_json() == STORED_SCOPE


def test_a_scope_is_read_from_the_stored_keys():
    assert NoteScope.from_json(STORED_SCOPE) == SCOPE


def test_an_empty_stored_scope_includes_the_whole_chart():
    assert NoteScope.from_json({}) == WHOLE_CHART_SCOPE


def list_included_times(operator, times, hours, admitted_at=None):
    """Import one encounter with a note at each of `times`, and return those that are in its first `hours`."""
    set_chart_unit(actor=operator, unit="encounter")
    header = ["note_id", "patient_id", "encounter_id", "date", "text"]
    import_notes_csv(operator, build_csv(header, *([time, "p", "e", time, f"At {time}"] for time in times)))
    if admitted_at:
        import_records_csv(
            operator, "encounters", ["encounter_id", "patient_id", "admitted_at"], ["e", "p", admitted_at]
        )
    excluded_ids = NoteScope(hours=hours).find_excluded_notes(operator.study, [Chart.objects.get().pk])
    return list(Note.objects.exclude(pk__in=excluded_ids).order_by("pk").values_list("external_id", flat=True))


@pytest.mark.parametrize(("hours", "expected_count"), [(24, 2), (41.5, 2), (42, 4)])
def test_a_date_without_a_time_is_in_a_window_only_if_its_whole_day_is(operator, hours, expected_count):
    times = ["2022-05-03", "2022-05-04 05:00", "2022-05-04", "2022-05-04 00:00:00"]
    assert list_included_times(operator, times, hours, "2022-05-03 06:00") == times[:expected_count]


def test_a_note_with_an_offset_is_compared_with_the_clock_time_of_a_roster_without_one(operator):
    times = ["2022-05-04T05:00-07:00", "2022-05-04T07:00+09:00"]
    assert list_included_times(operator, times, 24, "2022-05-03 06:00") == times[:1]


def test_a_window_from_the_first_note_counts_elapsed_time_across_offsets(operator):
    times = ["2022-11-05T12:00-04:00", "2022-11-06T10:30-05:00", "2022-11-06T11:30-05:00"]
    assert list_included_times(operator, times, 24) == times[:2]
