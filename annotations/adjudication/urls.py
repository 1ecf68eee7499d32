"""The URLs of the seniors' pages and endpoints."""

from django.urls import path

from annotations.adjudication import api, views

study_patterns = [
    path("adjudicate/", views.adjudicate_disputes, name="adjudicate"),
    path("adjudicate/decisions/", views.list_decisions, name="decisions"),
    path("adjudicate/charts/<int:chart_id>/", views.amend_decisions, name="amend-decisions"),
    path("adjudicate/undo/", views.undo_decisions, name="undo-decisions"),
]

endpoints = {"disputes": api.DisputeViewSet, "decisions": api.DecisionViewSet}
