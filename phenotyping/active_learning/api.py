"""The API endpoints for active learning rounds and learning curves."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.agreement.serializers import IntervalEstimateSerializer
from annotations.phenotypes.queries import get_phenotype_by_name
from annotations.rounds.queries import get_member_by_username
from annotations.rounds.serializers import RoundOptionsSerializer, ScopeSerializer
from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.pagination import OneToOnePagination
from chartreview.lib.api.schema import declare_schema
from chartreview.lib.exceptions import UserError
from chartreview.records.scope import NoteScope
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet
from phenotyping.active_learning import actions
from phenotyping.active_learning.learning_curves import describe_learning_curve
from phenotyping.active_learning.models import ActiveLearningRound, LearningCurve
from phenotyping.classifiers.queries import get_ready_models


class ActiveLearningRoundSerializer(serializers.ModelSerializer[ActiveLearningRound]):
    id = serializers.IntegerField(source="pk", help_text="The id of its round.")
    name = serializers.CharField(source="round.name")
    phenotypes = serializers.ListField(source="phenotypes.all", child=serializers.CharField())
    job = JobSerializer(allow_null=True, help_text="Its latest picking job.")

    class Meta:
        model = ActiveLearningRound
        fields = ["id", "name", "phenotypes", "charts_to_go", "job"]


class NewActiveLearningRoundSerializer(RoundOptionsSerializer):
    size = serializers.IntegerField(min_value=1)
    phenotypes = serializers.ListField(child=serializers.CharField(), default=list, help_text="Names. Empty means all.")
    note_scope = ScopeSerializer(source="scope", required=False)


class ActiveLearningRoundViewSet(ReadOnlyStudyScopedViewSet):
    """Rounds of active learning. Close one, or change its raters, as any other round."""

    roles = (Role.ADMIN,)
    serializer_class = ActiveLearningRoundSerializer
    pagination_class = OneToOnePagination

    def get_visible_queryset(self) -> QuerySet[ActiveLearningRound]:
        return ActiveLearningRound.objects.filter(round__study=self.actor.study).select_related("round", "job")

    @declare_schema(request=NewActiveLearningRoundSerializer, responses={201: ActiveLearningRoundSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        study = self.actor.study
        options = self.parse_body(NewActiveLearningRoundSerializer)
        options["raters"] = [get_member_by_username(study, username) for username in options["raters"]]
        options["phenotypes"] = [get_phenotype_by_name(study, name) for name in options["phenotypes"]]
        options["scope"] = NoteScope(**options.get("scope", {}))
        active_round = actions.create_active_learning_round(actor=self.actor, **options)
        return Response(ActiveLearningRoundSerializer(active_round).data, status=201)

    @declare_schema(request=None, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def pick(self, request: Request, **_: Any) -> Response:
        """Picks the round's remaining charts again now."""
        return build_accepted_response(actions.request_picking(actor=self.actor, active_round=self.get_object()))


class LearningCurvePointSerializer(serializers.Serializer[Any]):
    labels = serializers.IntegerField()
    cases = serializers.IntegerField()
    average_precision = IntervalEstimateSerializer()


class LearningCurveSerializer(serializers.ModelSerializer[LearningCurve]):
    model = serializers.IntegerField(source="pk")
    points = LearningCurvePointSerializer(many=True)
    gain = IntervalEstimateSerializer(
        allow_null=True, help_text="In average precision, from half of the labels to all."
    )
    verdict = serializers.SerializerMethodField()

    class Meta:
        model = LearningCurve
        fields = ["model", "points", "gain", "verdict", "picked", "made_at"]

    def get_verdict(self, curve: LearningCurve) -> str:
        return describe_learning_curve(curve)


class NewLearningCurveSerializer(serializers.Serializer[Any]):
    model = serializers.IntegerField(min_value=1, max_value=2**63 - 1)


class LearningCurveViewSet(ReadOnlyStudyScopedViewSet):
    """Learning curves, by the id of their model. They use training labels only."""

    roles = (Role.ADMIN,)
    serializer_class = LearningCurveSerializer
    pagination_class = OneToOnePagination

    def get_visible_queryset(self) -> QuerySet[LearningCurve]:
        return LearningCurve.objects.filter(model__phenotype__study=self.actor.study)

    @declare_schema(request=NewLearningCurveSerializer, responses={202: JobSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        """Computes a model's curve from today's labels, replacing any that it has."""
        model_id = self.parse_body(NewLearningCurveSerializer)["model"]
        model = get_ready_models(self.actor.study).filter(pk=model_id).first()
        if model is None:
            raise UserError("This study has no model with that id.")
        return build_accepted_response(actions.request_learning_curve(actor=self.actor, model=model))
