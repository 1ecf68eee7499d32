"""URLs of the concept pages and the vocabularies endpoint."""

from django.urls import path

from phenotyping.concepts import views
from phenotyping.concepts.api import VocabularyViewSet

study_patterns = [
    path("concepts/", views.show_concepts, name="concepts"),
    path("concepts/import/", views.upload_vocabulary, name="upload-vocabulary"),
    path("phenotypes/<int:phenotype_id>/dictionary/", views.edit_dictionary, name="dictionary"),
]

endpoints = {"vocabularies": VocabularyViewSet}
