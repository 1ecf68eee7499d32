"""The URLs of exports."""

from django.urls import path

from phenotyping.exports import views
from phenotyping.exports.api import ExportViewSet

study_patterns = [path("data/export/<slug:table>/", views.download_table, name="export")]

endpoints = {"exports": ExportViewSet}
