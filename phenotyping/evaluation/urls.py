"""The URLs of model evaluation."""

from django.urls import path

from phenotyping.evaluation.api import ComparisonViewSet
from phenotyping.evaluation.views import comparisons, explanations, planner, results

study_patterns = [
    path("models/<int:model_id>/charts/", results.list_model_charts, name="model-charts"),
    path("models/<int:model_id>/evaluate/", results.evaluate_model, name="evaluate-model"),
    path("models/<int:model_id>/threshold/", results.edit_threshold_target, name="set-threshold"),
    path("models/<int:model_id>/doubted/", results.review_suspected_label_errors, name="doubted"),
    path("models/<int:model_id>/learned/", explanations.show_global_explanation, name="learned"),
    path("compare/", comparisons.list_comparisons, name="comparisons"),
    path("compare/<int:comparison_id>/", comparisons.show_comparison, name="comparison"),
    path("rounds/planner/", planner.plan_sample_size, name="planner"),
]

endpoints = {"comparisons": ComparisonViewSet}
