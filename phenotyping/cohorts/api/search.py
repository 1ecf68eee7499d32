"""The API endpoint for searching charts by cohort criteria."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import READER_ROLES
from chartreview.lib.api.pagination import OffsetLimitSerializer
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.viewsets import StudyScopedViewSet
from phenotyping.cohorts.api.serializers import CohortRowSerializer, CohortSizeSerializer, CriteriaSerializer
from phenotyping.cohorts.criteria import CohortCriteria
from phenotyping.cohorts.rows import load_cohort_rows
from phenotyping.cohorts.selection import ChartSelection


class SearchSerializer(CriteriaSerializer, OffsetLimitSerializer):
    pass


class SearchResultsSerializer(serializers.Serializer[Any]):
    size = CohortSizeSerializer()
    results = CohortRowSerializer(many=True)


class SearchViewSet(StudyScopedViewSet):
    roles = READER_ROLES
    serializer_class = SearchSerializer

    @declare_schema(responses=SearchResultsSerializer)
    def create(self, request: Request, **_: Any) -> Response:
        """Counts and lists the charts that meet some criteria. It is a POST so that no search term reaches a log."""
        body = self.parse_body(SearchSerializer)
        selection = ChartSelection(self.actor, CohortCriteria.from_json(body))
        offset = body["offset"]
        chart_ids = list(selection.get_chart_ids()[offset : offset + body["limit"]])
        rows = load_cohort_rows(self.actor, chart_ids, selection.phenotypes, selection.criteria.parse_search())
        return Response(SearchResultsSerializer({"size": selection.size, "results": rows}).data)
