"""The API endpoint of notes."""

from django.urls import URLPattern

from chartreview.notes.api import NoteViewSet

study_patterns: list[URLPattern] = []

endpoints = {"notes": NoteViewSet}
