"""Computes the metrics of each existing test-set evaluation whose model still exists."""

from typing import Any

from django.apps.registry import Apps
from django.db import migrations

from phenotyping.statistics.metrics import estimate_metrics
from phenotyping.statistics.sample import ScoredSample


def store_evaluation_metrics(apps: Apps, editor: object) -> None:
    evaluations: Any = apps.get_model("phenotyping", "TestSetEvaluation").objects
    for evaluation in evaluations.filter(model__isnull=False, threshold__isnull=False):
        rows = evaluation.charts.values_list("chart", "chart__patient", "positive", "probability", "weight")
        sample = ScoredSample.from_rows(rows)
        evaluation.metrics = estimate_metrics(sample, evaluation.threshold)
        evaluation.metrics_chart_count = len(sample)
        evaluation.save(update_fields=["metrics", "metrics_chart_count"])


class Migration(migrations.Migration):
    dependencies = [("phenotyping", "0011_rename_evaluation_models")]

    operations = [migrations.RunPython(store_evaluation_metrics, migrations.RunPython.noop)]
