"""The API endpoint for the study report."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from chartreview.studies.viewsets import StudyScopedViewSet
from phenotyping.evaluation.queries import get_evaluations
from phenotyping.evaluation.serializers import EvaluationSerializer
from phenotyping.reports.methods import describe_study_methods
from phenotyping.reports.study_report import StudyReport


class ReportViewSet(StudyScopedViewSet):
    """The study report's chart flow, methods paragraph and list of test-set evaluations."""

    roles = (Role.ADMIN,)

    @declare_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=False)
    def summary(self, request: Request, **_: Any) -> Response:
        report = StudyReport(self.actor.study)
        return Response(
            {
                "flow": report.chart_flow.counts_by_title,
                "methods": describe_study_methods(report),
                "evaluations": EvaluationSerializer(get_evaluations(self.actor.study), many=True).data,
            }
        )
