"""The URLs of the phenotype pages and endpoints."""

from django.urls import path

from annotations.phenotype_management import api, views

study_patterns = [
    path("phenotypes/", views.list_phenotypes, name="phenotypes"),
    path("phenotypes/new/", views.add_phenotype, name="new-phenotype"),
    path("phenotypes/import/", views.import_phenotypes, name="import-phenotypes"),
    path("phenotypes/<int:phenotype_id>/", views.edit_phenotype, name="edit-phenotype"),
    path("phenotypes/<int:phenotype_id>/rate-again/", views.request_new_ratings, name="rate-again"),
    path("phenotypes/<int:phenotype_id>/remove/", views.remove_phenotype, name="remove-phenotype"),
    path("phenotypes/<int:phenotype_id>/restore/", views.restore_phenotype, name="restore-phenotype"),
]

endpoints = {"phenotypes": api.PhenotypeViewSet}
