"""The URLs of the home page and the Models page."""

from django.urls import path

from phenotyping.dashboard.api import TrainedModelViewSet
from phenotyping.dashboard.views import home, models

study_patterns = [
    path("", home.show_home, name="home"),
    path("models/", models.list_models, name="models"),
    path("models/metrics/", models.refresh_model_metrics, name="refresh-metrics"),
]
endpoints = {"models": TrainedModelViewSet}
