"""The actions of the `models` endpoint that evaluate a model, set its threshold and explain it."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import record_reveal
from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from phenotyping.classifiers.api import BaseModelViewSet, TrainedModelSerializer
from phenotyping.evaluation.actions import (
    clear_threshold_target,
    refer_suspected_label_errors,
    request_evaluations,
    request_global_explanations,
    set_threshold_target,
)
from phenotyping.evaluation.explanations import list_visible_phrases
from phenotyping.evaluation.measurement_thresholds import list_measurement_thresholds
from phenotyping.evaluation.models import GlobalExplanation
from phenotyping.evaluation.queries import list_suspected_label_errors
from phenotyping.evaluation.results import ModelResults
from phenotyping.evaluation.serializers import (
    MeasurementThresholdSerializer,
    ModelResultsSerializer,
    ReferralSerializer,
    SuspectedLabelErrorSerializer,
    ThresholdTargetSerializer,
)


class EvaluationActionsViewSet(BaseModelViewSet):
    @declare_schema(request=None, responses={200: ModelResultsSerializer, 202: JobSerializer})
    @action(detail=True, methods=["post"], roles=(Role.ADMIN,))
    def evaluate(self, request: Request, **_: Any) -> Response:
        """Records an evaluation on the test set. Answers with a job if it must score the test charts first."""
        model = self.get_object()
        if job := request_evaluations(actor=self.actor, models=[model]):
            return build_accepted_response(job)
        results = ModelResults.load(model, model.evaluations.latest("pk"))
        return Response(ModelResultsSerializer(results).data)

    @declare_schema(responses=ModelResultsSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def results(self, request: Request, **_: Any) -> Response:
        """The metrics on held-out training charts, and then those of each evaluation on the test set."""
        model = self.get_object()
        results = [ModelResults.load(model, evaluation) for evaluation in (None, *model.evaluations.order_by("pk"))]
        return Response(ModelResultsSerializer(results, many=True).data)

    @declare_schema(request=ThresholdTargetSerializer)
    @action(detail=True, methods=["post"], roles=(Role.ADMIN,))
    def threshold(self, request: Request, **_: Any) -> Response:
        model = self.get_object()
        body = self.parse_body(ThresholdTargetSerializer)
        set_threshold_target(actor=self.actor, model=model, metric=body["metric"], target=body["target"])
        return self.build_model_response()

    @declare_schema(request=None, responses={200: TrainedModelSerializer})
    @threshold.mapping.delete
    def clear_threshold_target(self, request: Request, **_: Any) -> Response:
        """Restores the model's default threshold. If the model is active, later retrains have no target either."""
        clear_threshold_target(actor=self.actor, model=self.get_object())
        return self.build_model_response()

    @declare_schema(responses=SuspectedLabelErrorSerializer(many=True))
    @action(detail=True, pagination_class=None, roles=(Role.ADMIN,))
    def doubted(self, request: Request, **_: Any) -> Response:
        """Training labels that the model confidently disputes."""
        suspected_errors = list_suspected_label_errors(self.actor, self.get_object())
        record_reveal(self.actor, "results", [label.chart_id for label, _ in suspected_errors])
        return Response(SuspectedLabelErrorSerializer(suspected_errors, many=True).data)

    @declare_schema(request=ReferralSerializer, responses={204: None})
    @action(detail=True, methods=["post"], roles=(Role.ADMIN,))
    def refer(self, request: Request, **_: Any) -> Response:
        """Refers suspected label errors to the seniors."""
        model = self.get_object()
        label_ids = self.parse_body(ReferralSerializer)["labels"]
        refer_suspected_label_errors(actor=self.actor, model=model, labels=label_ids)
        return Response(status=204)

    @declare_schema(request=None, responses={200: OpenApiTypes.OBJECT, 202: JobSerializer})
    @action(detail=True, methods=["post"])
    def learned(self, request: Request, **_: Any) -> Response:
        """Its features and phrases. The first time, answers with the job that finds them."""
        model = self.get_object()
        explanation = GlobalExplanation.objects.filter(model=model).first()
        if explanation is None:
            return build_accepted_response(request_global_explanations(actor=self.actor, models=[model]))
        return Response({"features": explanation.features, **list_visible_phrases(self.actor, explanation)})

    @declare_schema(responses=MeasurementThresholdSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def measurements(self, request: Request, **_: Any) -> Response:
        """The thresholds on measured values that it learned, or that its keywords stated, by descending weight."""
        return Response(MeasurementThresholdSerializer(list_measurement_thresholds(self.get_object()), many=True).data)
