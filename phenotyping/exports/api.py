"""The API endpoints of exports."""

from typing import Any

from django.http import Http404, StreamingHttpResponse
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from chartreview.lib.api.policies import TABLE_RESPONSES, FormatSerializer
from chartreview.lib.api.schema import declare_schema
from chartreview.lib.tabular.formats import build_table_response
from chartreview.studies.models import Role
from chartreview.studies.viewsets import StudyScopedViewSet
from phenotyping.exports.actions import export_table
from phenotyping.exports.registry import EXPORTS


class ExportSerializer(serializers.Serializer[Any]):
    table = serializers.CharField()
    summary = serializers.CharField()
    columns = serializers.ListField(child=serializers.CharField(), help_text="Empty if they depend on the study.")


class ExportViewSet(StudyScopedViewSet):
    """Whole tables as files."""

    roles = (Role.ADMIN,)
    serializer_class = ExportSerializer
    pagination_class = None
    lookup_url_kwarg = "table"
    lookup_value_converter = "slug"

    def list(self, request: Request, **_: Any) -> Response:
        exports = [
            {"table": table, "summary": export.summary, "columns": export.columns} for table, export in EXPORTS.items()
        ]
        return Response(ExportSerializer(exports, many=True).data)

    @declare_schema(
        parameters=[OpenApiParameter("table", location=OpenApiParameter.PATH, enum=[*EXPORTS])],
        request=FormatSerializer,
        responses=TABLE_RESPONSES,
    )
    @action(detail=True, methods=["post"])
    def download(self, request: Request, table: str, **_: Any) -> StreamingHttpResponse:
        """Streams the table. It is audited, and `metrics` counts as a test-set evaluation."""
        if table not in EXPORTS:
            raise Http404
        format_name = self.parse_body(FormatSerializer)["format"]
        return build_table_response(table, export_table(self.actor, table, format_name), format_name, for_script=True)
