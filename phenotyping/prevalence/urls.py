"""The URLs of prevalence estimation."""

from django.urls import path

from phenotyping.prevalence import views
from phenotyping.prevalence.api import SurveyViewSet

study_patterns = [
    path("rounds/prevalence/new/", views.create_survey, name="new-survey"),
    path("rounds/prevalence/preview/", views.preview_survey, name="preview-survey"),
    path("rounds/prevalence/<int:survey_id>/", views.show_survey, name="survey"),
]

endpoints = {"surveys": SurveyViewSet}
