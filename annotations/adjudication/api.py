"""The API endpoints for the dispute queue and for seniors' decisions."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.adjudication import actions, queries
from annotations.blinding import record_reveal
from annotations.labels.models import Dispute, Label
from annotations.phenotypes.serializers import PhenotypeFilterSerializer
from chartreview.lib.api.schema import declare_schema
from chartreview.notes.serializers import ChartTextSerializer, serialize_chart_text
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet, StudyScopedViewSet


class DisputeSerializer(serializers.ModelSerializer[Dispute]):
    phenotype = serializers.CharField(source="phenotype.name")
    ratings = serializers.SerializerMethodField()

    class Meta:
        model = Dispute
        fields = ["id", "phenotype", "cause", "ratings"]

    def get_ratings(self, dispute: Dispute) -> list[dict[str, Any]]:
        return [
            {"rater": rater_alias, "answer": rating.answer, "evidence": rating.evidence, "comment": comment}
            for rater_alias, rating, comment in queries.list_anonymised_ratings(dispute)
        ]


class DisputedChartSerializer(ChartTextSerializer):
    disputes = DisputeSerializer(many=True)


class DecisionSerializer(serializers.Serializer[Any]):
    decision = serializers.ChoiceField(list(actions.POSITIVE_BY_DECISION))
    reason = serializers.CharField(default="", allow_blank=True, max_length=actions.MAX_REASON_LENGTH)
    last_note_id = serializers.IntegerField(min_value=1)


class DisputeViewSet(StudyScopedViewSet):
    """The seniors' queue."""

    roles = (Role.SENIOR,)
    serializer_class = DisputeSerializer

    def get_visible_queryset(self) -> QuerySet[Dispute]:
        return Dispute.objects.filter(phenotype__study=self.actor.study)

    @declare_schema(request=None, responses={200: DisputedChartSerializer, 204: None})
    @action(detail=False, methods=["post"])
    def next(self, request: Request, **_: Any) -> Response:
        """Claims one chart's disputes. The status is 204 if there are none."""
        disputes = actions.claim_disputes(actor=self.actor)
        if not disputes:
            return Response(status=204)
        chart = disputes[0].chart
        chart_text = serialize_chart_text(self.actor, chart, queries.get_excluded_note_ids(self.actor, chart))
        return Response(chart_text | {"disputes": DisputeSerializer(disputes, many=True).data})

    @declare_schema(request=DecisionSerializer, responses={204: None})
    @action(detail=True, methods=["post"])
    def decide(self, request: Request, **_: Any) -> Response:
        dispute = self.get_object()
        body = self.parse_body(DecisionSerializer)
        actions.decide_disputes(
            actor=self.actor,
            decisions={dispute.pk: body["decision"]},
            reasons={dispute.pk: body["reason"]},
            last_note_id=body["last_note_id"],
        )
        return Response(status=204)


class DecisionFilterSerializer(PhenotypeFilterSerializer):
    chart_id = serializers.CharField(source="chart__external_id", required=False)
    senior = serializers.CharField(source="author__username__iexact", required=False)


class StoredDecisionSerializer(serializers.ModelSerializer[Label]):
    chart_id = serializers.CharField(source="chart.external_id")
    phenotype = serializers.CharField(source="phenotype.name")
    decision = serializers.CharField(source="answer")
    senior = serializers.CharField(source="author.username")

    class Meta:
        model = Label
        fields = [
            "id",
            "chart_id",
            "phenotype",
            "decision",
            "reason",
            "senior",
            "current",
            "revocation",
            "amended_label_id",
            "last_note_id",
            "created_at",
        ]


@extend_schema_view(list=declare_schema(parameters=[DecisionFilterSerializer]))
class DecisionViewSet(ReadOnlyStudyScopedViewSet):
    """Seniors' decisions, with those that were amended or undone."""

    roles = (Role.SENIOR,)
    serializer_class = StoredDecisionSerializer
    filter_serializer_class = DecisionFilterSerializer

    def get_visible_queryset(self) -> QuerySet[Label]:
        return queries.get_visible_decisions(self.actor)

    def record_access(self, items: list[Label]) -> None:
        record_reveal(self.actor, "labels", [label.chart_id for label in items])

    @declare_schema(request=DecisionSerializer)
    @action(detail=True, methods=["post"])
    def amend(self, request: Request, **_: Any) -> Response:
        """Appends a decision that replaces this one, and returns it. The status is 409 if this one is not current."""
        label = self.get_object()
        body = self.parse_body(DecisionSerializer)
        amendments = actions.amend_decisions(
            actor=self.actor,
            decisions={label.pk: body["decision"]},
            reasons={label.pk: body["reason"]},
            last_note_id=body["last_note_id"],
        )
        return Response(StoredDecisionSerializer(amendments[0] if amendments else label).data)

    @declare_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, **_: Any) -> Response:
        """Undoes your own decision: the one that it amended is restored, or else its dispute is reopened."""
        actions.undo_decisions(actor=self.actor, label_ids=[self.get_object().pk])
        return Response(status=204)
