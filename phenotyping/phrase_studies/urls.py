"""The URLs of phrase studies."""

from django.urls import path

from phenotyping.phrase_studies import views
from phenotyping.phrase_studies.api import PhraseStudyViewSet

study_patterns = [
    path("phrase-studies/", views.list_phrase_studies, name="phrase-studies"),
    path("phrases/<int:phrase_study_id>/", views.rate_phrases, name="rate-phrases"),
]

endpoints = {"phrases": PhraseStudyViewSet}
