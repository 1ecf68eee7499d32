"""The URLs of the agreement pages and endpoints."""

from django.urls import path

from annotations.agreement import api, views

study_patterns = [
    path("agreement/", views.list_agreement, name="agreement"),
    path("agreement/<int:phenotype_id>/", views.show_agreement, name="phenotype-agreement"),
    path("agreement/<int:phenotype_id>/charts/", views.list_cell_charts, name="agreement-cell"),
    path("agreement/charts/<int:chart_id>/", views.show_chart_history, name="chart-history"),
]

endpoints = {"agreements": api.AgreementViewSet}
