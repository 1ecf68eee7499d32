"""The order in which a chart's notes are displayed."""

from chartreview.notes.actions import set_chart_unit
from chartreview.notes.models import Chart
from chartreview.notes.viewer import DisplayedChart
from tests.support.files import build_csv
from tests.support.studies import import_notes_csv


def test_notes_with_different_offsets_are_in_chronological_order_and_undated_ones_last(operator, rf):
    set_chart_unit(actor=operator, unit="patient")
    rows = ["p", "", "undated"], ["p", "2022-05-03T09:00-07:00", "second"], ["p", "2022-05-03T12:00Z", "first"]
    import_notes_csv(operator, build_csv(["patient_id", "date", "text"], *rows))
    chart = DisplayedChart(rf.get("/"), Chart.objects.get())
    assert [note.text for note in chart.notes] == ["first", "second", "undated"]
