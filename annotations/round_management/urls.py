"""The URLs of the round pages and endpoints."""

from django.urls import path

from annotations.round_management import api, views

study_patterns = [
    path("rounds/", views.list_rounds, name="rounds"),
    path("rounds/new/", views.create_round, name="new-round"),
    path("rounds/<int:round_id>/edit/", views.edit_round, name="edit-round"),
    path("rounds/<int:round_id>/delete/", views.delete_round, name="delete-round"),
    path("rounds/<int:round_id>/change/", views.update_round, name="change-round"),
    path("rounds/<int:round_id>/admit/", views.admit_candidate, name="admit-candidate"),
    path("rounds/<int:round_id>/retry/", views.create_retry_round, name="retry-round"),
    path("rounds/<int:round_id>/leave/", views.leave_round, name="leave-round"),
]

endpoints = {"rounds": api.RoundViewSet}
