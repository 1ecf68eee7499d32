"""The `charts` endpoint."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import READER_ROLES, get_unblinded_charts, record_reveal
from annotations.labels.models import LabelSource
from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.queries import get_phenotype_by_name
from chartreview.jobs.polling import build_pending_response
from chartreview.lib.api.schema import declare_schema
from chartreview.lib.db.expressions import ValueList
from chartreview.notes.models import Chart, Split
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_chart_listing
from chartreview.studies.models import Study
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet
from phenotyping.charts.queries import list_prediction_summaries
from phenotyping.classifiers.queries import get_active_models, get_note_ids_by_chart, require_active_model
from phenotyping.scoring.actions import request_attribution
from phenotyping.scoring.api import HighlightSerializer, serialize_highlights
from phenotyping.scoring.queries import find_current_attribution, get_attribution_jobs


class ChartLabelSerializer(serializers.Serializer[Any]):
    phenotype = serializers.CharField()
    positive = serializers.BooleanField()
    source = serializers.ChoiceField(LabelSource.choices)  # type: ignore[assignment]


class ChartPredictionSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    phenotype = serializers.CharField()
    probability = serializers.FloatField()
    positive = serializers.BooleanField()
    not_validated = serializers.BooleanField()


class ChartSerializer(serializers.ModelSerializer[Chart]):
    """A chart, with its settled labels and the active models' predictions."""

    chart_id = serializers.CharField()
    patient_id = serializers.CharField()
    split = serializers.CharField()
    labels = ChartLabelSerializer(many=True)
    predictions = ChartPredictionSerializer(many=True)

    class Meta:
        model = Chart
        fields = ["id", "chart_id", "patient_id", "split", "labels", "predictions"]


class ChartFilterSerializer(serializers.Serializer[Any]):
    chart_id = serializers.CharField(source="external_id", required=False)
    patient_id = serializers.CharField(source="patient__external_id", required=False)
    split = serializers.ChoiceField(Split.choices, source="patient__split", required=False)


class ExplanationSerializer(serializers.Serializer[Any]):
    phenotype = serializers.CharField()


@extend_schema_view(list=declare_schema(parameters=[ChartFilterSerializer]))
class ChartViewSet(ReadOnlyStudyScopedViewSet):
    """Charts, with their settled labels and the active models' probabilities. Their text is under notes."""

    roles = READER_ROLES
    serializer_class = ChartSerializer
    filter_serializer_class = ChartFilterSerializer

    def get_visible_queryset(self) -> QuerySet[Chart]:
        return get_unblinded_charts(self.actor, many=True).select_related("patient")

    def list(self, request: Request, **_: Any) -> Response:
        page = self.paginate_queryset(self.filter_queryset(self.get_visible_queryset()))
        return self.get_paginated_response(serialize_charts(self.actor, page))

    def retrieve(self, request: Request, **_: Any) -> Response:
        [chart_data] = serialize_charts(self.actor, [self.get_object()])
        return Response(chart_data)

    @declare_schema(request=ExplanationSerializer, responses={200: HighlightSerializer(many=True), 202: None})
    @action(detail=True, methods=["post"], pagination_class=None)
    def attributions(self, request: Request, pk: int, **_: Any) -> Response:
        """Integrated gradients, word by word. Answers 202 while a worker computes them: ask again."""
        chart = get_object_or_404(get_unblinded_charts(self.actor), pk=pk)
        phenotype = get_phenotype_by_name(self.actor.study, self.parse_body(ExplanationSerializer)["phenotype"])
        model = require_active_model(phenotype)
        attribution = find_current_attribution(model, chart)
        if attribution is None:
            start_job = partial(request_attribution, actor=self.actor, model=model, chart=chart)
            return build_pending_response(get_attribution_jobs(model, chart), start_job)
        record_reveal(self.actor, "chart", [chart.pk])
        return Response(serialize_highlights(attribution, get_note_ids_by_chart([chart.pk])[chart.pk]))


def serialize_charts(actor: Actor, charts: Sequence[Chart]) -> list[dict[str, Any]]:
    """Return `charts` in the form of `ChartSerializer`, and record the access in the audit trail.

    It builds dictionaries, because model instances and serializers are slow for a page's hundreds of predictions.
    """
    chart_ids = [chart.pk for chart in charts]
    labels = _serialize_labels(actor.study, chart_ids)
    predictions = _serialize_predictions(actor.study, chart_ids)
    revealed_chart_ids = labels.keys() | predictions.keys()
    record_reveal(actor, "list", revealed_chart_ids)
    record_chart_listing(actor, set(chart_ids) - revealed_chart_ids)
    return [
        {
            "id": chart.pk,
            "chart_id": chart.external_id,
            "patient_id": chart.patient.external_id,
            "split": chart.patient.split,
            "labels": labels.get(chart.pk, []),
            "predictions": predictions.get(chart.pk, []),
        }
        for chart in charts
    ]


def _serialize_labels(study: Study, chart_ids: list[int]) -> dict[int, list[dict[str, Any]]]:
    labels = get_settled_labels(study).filter(chart__in=ValueList(chart_ids)).order_by("phenotype")
    labels_by_chart = defaultdict(list)
    for chart_id, name, positive, source in labels.values_list("chart", "phenotype__name", "positive", "source"):
        labels_by_chart[chart_id].append({"phenotype": name, "positive": positive, "source": source})
    return labels_by_chart


def _serialize_predictions(study: Study, chart_ids: list[int]) -> dict[int, list[dict[str, Any]]]:
    models = get_active_models(study).select_related(None).select_related("phenotype")
    models = models.only("threshold", "card", "validated", "ranks_only", "phenotype__name")
    predictions_by_chart = defaultdict(list)
    for prediction in list_prediction_summaries(list(models), chart_ids):
        predictions_by_chart[prediction.chart_id].append(
            {
                "id": prediction.pk,
                "probability": prediction.probability,
                "positive": prediction.is_flagged,
                "phenotype": prediction.model.phenotype.name,
                "not_validated": prediction.model.needs_validation,
            }
        )
    return predictions_by_chart
