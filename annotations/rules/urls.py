"""The URLs of the pages and endpoints of rules and structured data."""

from django.urls import path

from annotations.rules import api, views

study_patterns = [
    path("records/", views.show_structured_data, name="records"),
    path("records/presets/", views.apply_preset, name="preset"),
    path("records/rules/new/", views.edit_rule, name="new-rule"),
    path("records/rules/<int:rule_id>/", views.edit_rule, name="edit-rule"),
]

endpoints = {"rules": api.RuleViewSet}
