"""The API endpoint that lists labels and imports a file of them."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_view
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import READER_ROLES, build_unblinded_filter, record_reveal
from annotations.importing.actions import import_labels
from annotations.importing.columns import LabelImportOptions
from annotations.importing.values import VALUE_MEANINGS
from annotations.labels.models import Label
from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.serializers import PhenotypeFilterSerializer
from chartreview.lib.api.schema import declare_schema
from chartreview.notes.serializers import UploadSerializer
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet


class LabelSerializer(serializers.ModelSerializer[Label]):
    chart_id = serializers.CharField(source="chart.external_id")
    phenotype = serializers.CharField(source="phenotype.name")

    class Meta:
        model = Label
        fields = ["id", "chart_id", "phenotype", "positive", "source", "reason", "created_at"]


class LabelUploadSerializer(UploadSerializer):
    rater = serializers.CharField(default="", allow_blank=True, help_text="Imports the file as this person's ratings.")
    unmarked_absent = serializers.BooleanField(default=False, help_text="What was not marked or listed is absent.")
    columns = serializers.JSONField(default=dict, help_text="A JSON object with a meaning for each column to correct.")
    values = serializers.JSONField(
        default=dict, help_text='A JSON object that reads values as present, absent, unsure or blank: {"-1": "unsure"}.'
    )

    def validate_columns(self, data: Any) -> Any:
        return serializers.DictField(child=serializers.CharField()).run_validation(data)

    def validate_values(self, data: Any) -> Any:
        return serializers.DictField(child=serializers.ChoiceField(list(VALUE_MEANINGS))).run_validation(data)


class LabelImportReportSerializer(serializers.Serializer[Any]):
    report = serializers.ListField(child=serializers.CharField())


@extend_schema_view(list=declare_schema(parameters=[PhenotypeFilterSerializer]))
class LabelViewSet(ReadOnlyStudyScopedViewSet):
    """Settled labels."""

    roles = READER_ROLES
    serializer_class = LabelSerializer
    filter_serializer_class = PhenotypeFilterSerializer
    parser_classes = [MultiPartParser]

    def get_visible_queryset(self) -> QuerySet[Label]:
        return (
            get_settled_labels(self.actor.study)
            .filter(build_unblinded_filter(self.actor))
            .select_related("chart", "phenotype")
        )

    def record_access(self, items: list[Label]) -> None:
        record_reveal(self.actor, "labels", [label.chart_id for label in items])

    @declare_schema(request=LabelUploadSerializer, responses=LabelImportReportSerializer)
    def create(self, request: Request, **_: Any) -> Response:
        """Imports a file of labels or ratings."""
        self.actor.require_role(Role.ADMIN)
        body = self.parse_body(LabelUploadSerializer)
        source = import_labels(actor=self.actor, file=body["file"].file, options=LabelImportOptions.from_json(body))
        return Response({"report": source.report})
