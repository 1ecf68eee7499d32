"""The signal receiver that keeps the stored metrics of evaluations consistent with the charts that remain."""

from typing import Any

from django.db.models import QuerySet
from django.dispatch import receiver

from chartreview.notes.models import Note
from chartreview.notes.signals import notes_removing
from phenotyping.evaluation.actions import store_metrics_on_commit
from phenotyping.evaluation.models import EvaluatedChart


@receiver(notes_removing)
def update_affected_evaluations(notes: QuerySet[Note], **_: Any) -> None:
    evaluated_charts = EvaluatedChart.objects.filter(chart__in=notes.values("chart"))
    for evaluation_id in evaluated_charts.values_list("evaluation", flat=True).distinct():
        store_metrics_on_commit(evaluation_id)
