"""The URLs of active learning."""

from django.urls import path

from phenotyping.active_learning import views
from phenotyping.active_learning.api import ActiveLearningRoundViewSet, LearningCurveViewSet

study_patterns = [
    path("rounds/active/new/", views.create_active_learning_round, name="new-active-round"),
    path("rounds/active/<int:steering_id>/pick/", views.pick_charts_again, name="pick-again"),
    path("models/<int:model_id>/curve/", views.show_learning_curve, name="learning-curve"),
]

endpoints = {"steerings": ActiveLearningRoundViewSet, "curves": LearningCurveViewSet}
