"""The URLs of the access report."""

from django.urls import path

from phenotyping.access_report import views
from phenotyping.access_report.api import AccessReportViewSet

study_patterns = [
    path("audit/patients/", views.look_up_patient, name="who-saw"),
    path("audit/patients/<int:patient_id>/", views.show_patient_report, name="sightings"),
    path(
        "audit/removed-patients/<int:removed_chart_id>/",
        views.show_removed_patient_report,
        name="removed-patient-sightings",
    ),
]

endpoints = {"sightings": AccessReportViewSet}
