"""The API endpoint for saved cohorts."""

from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import READER_ROLES
from chartreview.lib.api.policies import TABLE_RESPONSES, FormatSerializer, PrimaryKeyPagination
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet
from phenotyping.cohorts.actions.cohorts import delete_cohort, refresh_cohort, save_cohort
from phenotyping.cohorts.api.serializers import (
    CohortRowSerializer,
    CohortSizeSerializer,
    CriteriaSerializer,
    PhenotypeStateSerializer,
)
from phenotyping.cohorts.criteria import CohortCriteria
from phenotyping.cohorts.export import build_cohort_download
from phenotyping.cohorts.models import Cohort
from phenotyping.cohorts.rows import load_cohort_rows
from phenotyping.cohorts.visible_cohort import VisibleCohort


class CohortSerializer(serializers.ModelSerializer[Cohort]):
    criteria = CriteriaSerializer()
    author = serializers.CharField(source="author.username", read_only=True, allow_null=True)
    size = serializers.SerializerMethodField()
    filled_with = serializers.SerializerMethodField(help_text="By phenotype, what selected the charts.")
    changes = serializers.SerializerMethodField(help_text="A sentence for each of those that is no longer in use.")

    class Meta:
        model = Cohort
        fields = ["id", "name", "criteria", "author", "filled_at", "partial", "size", "filled_with", "changes"]
        read_only_fields = ["filled_at", "partial"]

    @extend_schema_field(CohortSizeSerializer)
    def get_size(self, cohort: Cohort) -> Any:
        return CohortSizeSerializer(self._get_visible_cohort(cohort).size).data

    @extend_schema_field(serializers.DictField(child=PhenotypeStateSerializer()))
    def get_filled_with(self, cohort: Cohort) -> dict[str, Any]:
        states = self._get_visible_cohort(cohort).filled_phenotypes
        return {phenotype.name: PhenotypeStateSerializer(state).data for phenotype, state in states}

    def get_changes(self, cohort: Cohort) -> list[str]:
        return self._get_visible_cohort(cohort).changes

    def _get_visible_cohort(self, cohort: Cohort) -> VisibleCohort:
        return VisibleCohort(self.context["view"].actor, cohort)


class RankPagination(PrimaryKeyPagination):
    ordering = "rank"


class CohortViewSet(ReadOnlyStudyScopedViewSet):
    """Saved cohorts. Each holds the charts that met its criteria when it was last filled."""

    roles = READER_ROLES
    serializer_class = CohortSerializer

    def get_visible_queryset(self) -> QuerySet[Cohort]:
        return self.actor.study.cohorts.select_related("author")

    @declare_schema(responses={201: CohortSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        return Response(self.get_serializer(self._save_cohort(None)).data, status=201)

    def update(self, request: Request, **_: Any) -> Response:
        """Selects its charts again only if the criteria change."""
        return Response(self.get_serializer(self._save_cohort(self.get_object())).data)

    def destroy(self, request: Request, **_: Any) -> Response:
        delete_cohort(actor=self.actor, cohort=self.get_object())
        return Response(status=204)

    @declare_schema(request=None)
    @action(detail=True, methods=["post"])
    def refill(self, request: Request, **_: Any) -> Response:
        """Applies its criteria again."""
        cohort = self.get_object()
        refresh_cohort(actor=self.actor, cohort=cohort)
        return Response(self.get_serializer(cohort).data)

    @declare_schema(responses=CohortRowSerializer(many=True))
    @action(detail=True, pagination_class=RankPagination)
    def charts(self, request: Request, **_: Any) -> Response:
        """Its charts in order, each with its answers and their sources."""
        visible_cohort = VisibleCohort(self.actor, self.get_object())
        chart_ids = [cohort_chart.chart_id for cohort_chart in self.paginate_queryset(visible_cohort.cohort_charts)]
        rows = load_cohort_rows(self.actor, chart_ids, visible_cohort.phenotypes, visible_cohort.search_query)
        return self.get_paginated_response(CohortRowSerializer(rows, many=True).data)

    @declare_schema(request=FormatSerializer, responses=TABLE_RESPONSES)
    @action(detail=True, methods=["post"])
    def export(self, request: Request, **_: Any) -> StreamingHttpResponse:
        """A row for each chart and phenotype."""
        format = self.parse_body(FormatSerializer)["format"]
        return build_cohort_download(self.actor, self.get_object(), format, for_script=True)

    def _save_cohort(self, cohort: Cohort | None) -> Cohort:
        body = self.parse_body(CohortSerializer)
        criteria = CohortCriteria.from_json(body["criteria"])
        return save_cohort(actor=self.actor, name=body["name"], criteria=criteria, cohort=cohort)
