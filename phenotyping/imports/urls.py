"""The URLs of the Data page, uploads and imports."""

from django.urls import path

from phenotyping.imports import views
from phenotyping.imports.api import ImportViewSet, UploadViewSet

study_patterns = [
    path("data/", views.show_data_page, name="data"),
    path("data/uploads/", views.create_upload, name="upload"),
    path("data/uploads/<int:upload_id>/", views.edit_upload, name="preview"),
    path("data/imports/<int:import_id>/skipped/", views.download_skipped_rows, name="skipped-rows"),
    path("data/imports/<int:import_id>/undo/", views.undo_import, name="undo-import"),
]

endpoints = {"uploads": UploadViewSet, "imports": ImportViewSet}
