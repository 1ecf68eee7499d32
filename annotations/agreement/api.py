"""The API endpoint for inter-rater agreement."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.agreement.report import AgreementOptions, AgreementReport, PairwiseAgreement, get_first_ratings
from annotations.agreement.serializers import IntervalEstimateSerializer
from annotations.blinding import LEAD_ROLES, get_charts_with_named_ratings, record_reveal
from annotations.phenotypes.models import Phenotype
from chartreview.lib.api.schema import declare_schema
from chartreview.lib.db.expressions import ValueList
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet


class CoefficientSerializer(serializers.Serializer[Any]):
    figure = IntervalEstimateSerializer(source="estimate")
    n = serializers.IntegerField()
    why_undefined = serializers.CharField(source="undefined_reason", allow_blank=True)


class ContingencyCellSerializer(serializers.Serializer[Any]):
    row = serializers.CharField(help_text="The first rater's answer.")
    column = serializers.CharField(help_text="The second rater's answer.")
    charts = serializers.IntegerField()


class PairwiseAgreementSerializer(serializers.Serializer[Any]):
    raters = serializers.ListField(child=serializers.CharField())
    kappa = CoefficientSerializer()
    weighted_kappa = CoefficientSerializer(allow_null=True)
    raw = IntervalEstimateSerializer(source="observed_agreement")
    cells = serializers.SerializerMethodField()

    @extend_schema_field(ContingencyCellSerializer(many=True))
    def get_cells(self, pair: PairwiseAgreement) -> list[dict[str, Any]]:
        return [
            {"row": row, "column": column, "charts": chart_count}
            for row, cells in pair.contingency_table
            for column, chart_count in cells
        ]


class AgreementSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="phenotype.pk")
    phenotype = serializers.CharField(source="phenotype.name")
    raw = IntervalEstimateSerializer(source="observed_agreement")
    fleiss = CoefficientSerializer(source="fleiss_kappa")
    alpha = CoefficientSerializer(source="krippendorff_alpha")
    ac1 = CoefficientSerializer(source="gwet_ac1")
    pairs = PairwiseAgreementSerializer(many=True)


class AgreementOptionsSerializer(serializers.Serializer[Any]):
    round = serializers.IntegerField(required=False, help_text="Without it, all main rounds.")
    categories = serializers.ChoiceField(["sides", "unsure", "answers"], required=False)
    assisted = serializers.BooleanField(required=False, help_text="Compares assisted ratings in place of blind ones.")


class CellQuerySerializer(AgreementOptionsSerializer):
    a = serializers.CharField(help_text="The first of the pair's raters.")
    b = serializers.CharField()
    row = serializers.CharField()
    column = serializers.CharField()


class CellChartSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    chart_id = serializers.CharField(source="external_id")


class AgreementViewSet(ReadOnlyStudyScopedViewSet):
    """How well raters agree on each phenotype, by their answers as first given. The id is the phenotype's."""

    roles = LEAD_ROLES
    serializer_class = AgreementSerializer

    def get_visible_queryset(self) -> QuerySet[Phenotype]:
        return self.actor.study.phenotypes.select_related("definition")

    @declare_schema(parameters=[AgreementOptionsSerializer])
    def list(self, request: Request, **_: Any) -> Response:
        query = self.parse_query(AgreementOptionsSerializer)
        phenotypes = self.paginate_queryset(self.get_visible_queryset())
        reports = [self._build_report(phenotype, **query) for phenotype in phenotypes]
        return self.get_paginated_response(AgreementSerializer(reports, many=True).data)

    @declare_schema(parameters=[AgreementOptionsSerializer])
    def retrieve(self, request: Request, **_: Any) -> Response:
        report = self._build_report(self.get_object(), **self.parse_query(AgreementOptionsSerializer))
        return Response(AgreementSerializer(report).data)

    @declare_schema(parameters=[CellQuerySerializer], responses=CellChartSerializer(many=True))
    @action(detail=True)
    def charts(self, request: Request, **_: Any) -> Response:
        """The charts in one cell of a pair's contingency table, of those that you may see."""
        phenotype = self.get_object()
        query = self.parse_query(CellQuerySerializer)
        raters = (query.pop("a"), query.pop("b"))
        cell = (query.pop("row"), query.pop("column"))
        chart_ids = self._build_report(phenotype, **query).list_cell_chart_ids(raters, cell)
        page = self.paginate_queryset(get_charts_with_named_ratings(self.actor).filter(pk__in=ValueList(chart_ids)))
        record_reveal(self.actor, "agreement", [chart.pk for chart in page])
        return self.get_paginated_response(CellChartSerializer(page, many=True).data)

    def _build_report(self, phenotype: Phenotype, round: int | None = None, **options: Any) -> AgreementReport:
        selected_round = None if round is None else get_object_or_404(self.actor.study.rounds, pk=round)
        return AgreementReport(phenotype, get_first_ratings(phenotype, selected_round), AgreementOptions(**options))
