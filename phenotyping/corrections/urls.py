"""URLs of the correction pages and endpoint."""

from django.urls import path

from phenotyping.corrections import views
from phenotyping.corrections.api import CorrectionViewSet

study_patterns = [
    path("charts/<int:chart_id>/correct/", views.create_correction, name="correct"),
    path("corrections/", views.list_corrections, name="corrections"),
    path("corrections/<int:correction_id>/undo/", views.undo_correction, name="undo-correction"),
    path("models/<int:model_id>/corrections/", views.show_correction_effects, name="model-corrections"),
]

endpoints = {"corrections": CorrectionViewSet}
