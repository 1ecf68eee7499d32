"""The URLs of training. The API actions that train and activate are part of the `models` endpoint, in `dashboard`."""

from django.urls import path

from phenotyping.training import api, views

study_patterns = [
    path("models/<int:model_id>/activate/", views.activate_model, name="activate-model"),
    path("phenotypes/<int:phenotype_id>/terms/", views.show_derived_terms, name="derived-terms"),
    path("phenotypes/<int:phenotype_id>/terms/edit/", views.edit_derived_terms, name="edit-derived-terms"),
]
endpoints = {"terms": api.DerivedTermViewSet}
