"""The URLs of search, cohorts and reviews."""

from django.urls import path

from phenotyping.cohorts.api.cohorts import CohortViewSet
from phenotyping.cohorts.api.reviews import ReviewViewSet
from phenotyping.cohorts.api.search import SearchViewSet
from phenotyping.cohorts.views import builder, cohorts, reviews, search

study_patterns = [
    path("search/", search.search_notes, name="search"),
    path("cohorts/", cohorts.list_cohorts, name="cohorts"),
    path("cohorts/new/", builder.edit_cohort, name="new-cohort"),
    path("cohorts/preview/", builder.preview_cohort, name="preview-cohort"),
    path("cohorts/training/", reviews.toggle_review_training, name="let-reviews-train"),
    path("cohorts/<int:cohort_id>/", cohorts.show_cohort, name="cohort"),
    path("cohorts/<int:cohort_id>/edit/", builder.edit_cohort, name="edit-cohort"),
    path("cohorts/<int:cohort_id>/refill/", cohorts.refresh_cohort, name="refill-cohort"),
    path("cohorts/<int:cohort_id>/delete/", cohorts.delete_cohort, name="delete-cohort"),
    path("cohorts/<int:cohort_id>/export/", cohorts.export_cohort, name="export-cohort"),
    path("cohorts/<int:cohort_id>/charts/<int:chart_id>/", reviews.submit_review, name="review"),
]

endpoints = {"search": SearchViewSet, "cohorts": CohortViewSet, "reviews": ReviewViewSet}
