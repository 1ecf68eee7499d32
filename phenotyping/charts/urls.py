"""The URLs of the chart list, the chart page and the page for a pasted note."""

from django.urls import path

from phenotyping.charts.api import ChartViewSet
from phenotyping.charts.views import detail, listing, pasted_note

study_patterns = [
    path("charts/", listing.list_charts, name="charts"),
    path("charts/find/", listing.find_chart, name="find-chart"),
    path("charts/try/", pasted_note.try_note, name="try-note"),
    path("charts/<int:chart_id>/", detail.show_chart, name="chart"),
    path("charts/<int:chart_id>/words/<int:phenotype_id>/", detail.poll_attribution, name="second-opinion"),
]
endpoints = {"charts": ChartViewSet}
