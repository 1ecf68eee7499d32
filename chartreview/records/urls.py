"""The API endpoint that imports structured data."""

from django.urls import URLPattern

from chartreview.records.api import RecordViewSet

study_patterns: list[URLPattern] = []

endpoints = {"records": RecordViewSet}
