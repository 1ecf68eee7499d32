"""The URLs of scoring, which has endpoints but no pages."""

from django.urls import URLPattern

from phenotyping.scoring.api import PredictionViewSet, ScoreViewSet

study_patterns: list[URLPattern] = []
endpoints = {"predictions": PredictionViewSet, "scores": ScoreViewSet}
