"""URLs of the keyword pages and endpoint."""

from django.urls import path

from phenotyping.keywords import views
from phenotyping.keywords.api import KeywordViewSet

study_patterns = [
    path("phenotypes/<int:phenotype_id>/keywords/", views.show_keywords, name="keywords"),
    path("phenotypes/<int:phenotype_id>/keywords/change/", views.update_keywords, name="change-keywords"),
    path("phenotypes/<int:phenotype_id>/keywords/matches/", views.poll_matches, name="await-matches"),
    path("phenotypes/<int:phenotype_id>/keywords/related/", views.poll_related_words, name="await-related"),
]

endpoints = {"keywords": KeywordViewSet}
