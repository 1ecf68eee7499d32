"""Template tags for the chart and patient columns with which every table of charts starts."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple, Protocol

from django import template
from django.db.models import Exists, OuterRef
from django.utils.safestring import SafeString

from chartreview.lib.db.expressions import ValueList
from chartreview.notes.models import Note
from chartreview.studies.models import ChartUnit, Study

register = template.Library()

DUPLICATE_BADGE = ' <span class="tag" title="An earlier chart has exactly the same text">Duplicate</span>'


class ChartTableRow(Protocol):
    """A chart's primary key, and the external ids of the chart and its patient."""

    pk: int
    chart_id: str
    patient_id: str


class ChartColumns(NamedTuple):
    has_patients: bool
    """False if each chart is its own placeholder patient, so that a patient column would repeat the chart ids."""
    duplicate_chart_pks: set[int]

    @property
    def header_cells(self) -> SafeString:
        return SafeString("<th>Chart</th><th>Patient</th>" if self.has_patients else "<th>Chart</th>")


@register.simple_tag(name="chart_columns")
def build_chart_columns(study: Study, rows: Sequence[ChartTableRow]) -> ChartColumns:
    has_patients = any(row.patient_id != row.chart_id for row in rows)
    return ChartColumns(has_patients, _find_duplicate_charts(study, rows))


@register.simple_tag(name="chart_cells")
def render_chart_cells(columns: ChartColumns, row: ChartTableRow, charts_url: str, query_string: str) -> SafeString:
    """Render the cells of `row`. The chart id links to the chart's page unless `charts_url` is empty."""
    label = escape(row.chart_id)
    if charts_url:
        label = f'<a href="{escape(charts_url)}{row.pk}/?{escape(query_string)}">{label}</a>'
    if row.pk in columns.duplicate_chart_pks:
        label += DUPLICATE_BADGE
    html = f'<th scope="row" class="tight">{label}</th>'
    if columns.has_patients:
        html += f'<td class="muted tight">{escape(row.patient_id)}</td>'
    return SafeString(html)


def _find_duplicate_charts(study: Study, rows: Sequence[ChartTableRow]) -> set[int]:
    """Return the primary keys of the single-note charts whose text equals that of an earlier note."""
    if study.unit != ChartUnit.NOTE:
        return set()
    # Filtering by `source__study` rather than `study` makes the database use the index on `digest`.
    earlier_copies = Note.objects.filter(digest=OuterRef("digest"), source__study=study, pk__lt=OuterRef("pk"))
    notes = Note.objects.filter(Exists(earlier_copies), chart__in=ValueList([row.pk for row in rows]))
    return set(notes.values_list("chart", flat=True))
