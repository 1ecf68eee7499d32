"""The URLs of sharing. Its API actions are part of the `models` endpoint, in `dashboard`."""

from django.urls import path

from chartreview.studies.viewsets import StudyScopedViewSet
from phenotyping.sharing import views

study_patterns = [
    path("models/import/", views.upload_bundle, name="upload-bundle"),
    path("models/<int:model_id>/bundle/", views.download_bundle, name="bundle"),
    path("models/<int:model_id>/recalibrate/", views.recalibrate_model, name="recalibrate"),
    path("models/<int:model_id>/vet/", views.vet_features, name="vet"),
]
endpoints: dict[str, type[StudyScopedViewSet]] = {}
