"""The URLs of the raters' pages and endpoints."""

from django.urls import path

from annotations.rating import api, views

study_patterns = [
    path("label/", views.show_next_worksheet, name="label"),
    path("label/<int:worksheet_id>/", views.show_worksheet, name="worksheet"),
    path("label/<int:worksheet_id>/draft/", views.save_draft, name="save-draft"),
    path("label/<int:worksheet_id>/submit/", views.submit_worksheet, name="submit"),
    path("label/<int:worksheet_id>/put-off/", views.defer_worksheet, name="put-off"),
    path("my-ratings/", views.list_own_ratings, name="my-ratings"),
    path("overruled/", views.list_overruled_ratings, name="overruled"),
]

endpoints = {
    "worksheets": api.WorksheetViewSet,
    "ratings": api.RatingViewSet,
    "overruled": api.OverruledRatingViewSet,
}
