"""The URLs of the model page and the study report."""

from django.urls import path

from phenotyping.reports import views
from phenotyping.reports.api import ReportViewSet

study_patterns = [
    path("models/<int:model_id>/", views.show_model, name="model"),
    path("report/", views.show_study_report, name="report"),
]

endpoints = {"reports": ReportViewSet}
