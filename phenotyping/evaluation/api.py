"""The API endpoint for model comparisons."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from rest_framework import mixins
from rest_framework.request import Request
from rest_framework.response import Response

from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.jobs.models import Job
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from chartreview.studies.viewsets import StudyScopedViewSet
from phenotyping.evaluation.comparison import ModelComparison
from phenotyping.evaluation.serializers import convert_to_records
from phenotyping.training.actions import request_training
from phenotyping.training.jobs import COMPARE_JOB
from phenotyping.training.serializers import NewComparisonSerializer, build_training_arguments


class ComparisonViewSet(mixins.ListModelMixin, StudyScopedViewSet):
    """Several models trained on the same labels, without activating any. A comparison's id is its job's."""

    roles = (Role.ADMIN,)
    serializer_class = JobSerializer

    def get_visible_queryset(self) -> QuerySet[Job]:
        return self.actor.study.jobs.filter(kind=COMPARE_JOB.name)

    @declare_schema(request=NewComparisonSerializer, responses={202: JobSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        body = self.parse_body(NewComparisonSerializer)
        arguments = build_training_arguments(self.actor.study, body, body["models"])
        return build_accepted_response(request_training(actor=self.actor, compare=True, **arguments))

    @declare_schema(responses=OpenApiTypes.OBJECT)
    def retrieve(self, request: Request, **_: Any) -> Response:
        """Metrics, and tests against the first model. Those on the test set come from the evaluations so far."""
        job = self.get_object()
        return Response(
            {
                "training": _serialize_comparison(ModelComparison(job)),
                "test": _serialize_comparison(ModelComparison(job, on_test_set=True)),
            }
        )


def _serialize_comparison(comparison: ModelComparison) -> dict[str, Any]:
    return {
        "figures": convert_to_records(comparison.metric_table),
        "tests": convert_to_records(comparison.test_table),
        "changes_since": comparison.changes_since,
    }
