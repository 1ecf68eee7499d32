"""The API endpoints for a rater's worksheets, a study's ratings, and a rater's overruled ratings."""

from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from drf_spectacular.utils import extend_schema_view
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import LEAD_ROLES, get_charts_with_named_ratings, record_reveal
from annotations.phenotypes.serializers import PhenotypeFilterSerializer
from annotations.rating import actions, claims
from annotations.rating.models import Rating
from annotations.rating.overruled import IS_ON_TEST_CHART, get_overruled_ratings, reveal_decisions
from annotations.rating.queries import get_counted_ratings, list_asked_phenotypes
from annotations.rating.serializers import SheetSerializer, WorksheetSerializer
from annotations.rating.sheets import parse_sheet, serialize_worksheet
from annotations.rounds.models import Worksheet
from chartreview.lib.api.schema import declare_schema
from chartreview.notes.serializers import serialize_chart_text
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet, StudyScopedViewSet


class WorksheetStateSerializer(serializers.Serializer[Worksheet]):
    id = serializers.IntegerField()
    revision = serializers.IntegerField()
    submitted_at = serializers.DateTimeField(allow_null=True)

    class Meta:
        model = Worksheet


class WorksheetViewSet(StudyScopedViewSet):
    """Your own labelling. Claim the next chart, then submit it. Submitting other answers later amends."""

    roles = claims.RATING_ROLES
    serializer_class = WorksheetStateSerializer

    def get_object(self) -> Worksheet:
        return claims.get_own_worksheet(self.actor, self.kwargs["pk"])

    @declare_schema(responses=WorksheetSerializer)
    def retrieve(self, request: Request, **_: Any) -> Response:
        return Response(self._serialize_with_notes(self.get_object()))

    @declare_schema(request=None, responses={200: WorksheetSerializer, 204: None})
    @action(detail=False, methods=["post"])
    @transaction.atomic  # so that the claim and the audit event share one commit
    def next(self, request: Request, **_: Any) -> Response:
        """Returns the worksheet that you have claimed, or else claims a new one. The status is 204 if none is left."""
        worksheet = claims.claim_next_worksheet(actor=self.actor)
        if worksheet is None:
            return Response(status=204)
        return Response(self._serialize_with_notes(worksheet))

    @declare_schema(request=SheetSerializer)
    @action(detail=True, methods=["post"])
    def draft(self, request: Request, **_: Any) -> Response:
        worksheet_id = self.get_object().pk
        worksheet = actions.save_draft(actor=self.actor, worksheet_id=worksheet_id, sheet=parse_sheet(request.data))
        return Response(WorksheetStateSerializer(worksheet).data)

    @declare_schema(request=SheetSerializer)
    @action(detail=True, methods=["post"])
    def submit(self, request: Request, **_: Any) -> Response:
        worksheet_id = self.get_object().pk
        sheet = parse_sheet(request.data)
        worksheet = actions.submit_worksheet(actor=self.actor, worksheet_id=worksheet_id, sheet=sheet)
        return Response(WorksheetStateSerializer(worksheet).data)

    @declare_schema(request=None)
    @action(detail=True, methods=["post"], url_path="put-off")
    def put_off(self, request: Request, **_: Any) -> Response:
        worksheet = self.get_object()
        claims.defer_worksheet(actor=self.actor, worksheet=worksheet)
        return Response(WorksheetStateSerializer(worksheet).data)

    def _serialize_with_notes(self, worksheet: Worksheet) -> dict[str, Any]:
        chart = worksheet.item.chart
        excluded_note_ids = worksheet.item.round.scope.find_excluded_notes(self.actor.study, [chart.pk])
        chart_text = serialize_chart_text(self.actor, chart, excluded_note_ids)
        return serialize_worksheet(worksheet, list_asked_phenotypes(self.actor, worksheet)) | chart_text


class RatingFilterSerializer(PhenotypeFilterSerializer):
    chart_id = serializers.CharField(source="submission__chart__external_id", required=False)
    rater = serializers.CharField(source="submission__rater__username__iexact", required=False)


class RatingSerializer(serializers.ModelSerializer[Rating]):
    chart_id = serializers.CharField(source="submission.chart.external_id")
    phenotype = serializers.CharField(source="phenotype.name")
    rater = serializers.CharField(source="submission.rater.username")
    assisted = serializers.BooleanField(source="submission.assisted")
    comment = serializers.CharField(source="submission.comment")

    class Meta:
        model = Rating
        fields = [
            "id",
            "chart_id",
            "phenotype",
            "rater",
            "answer",
            "side",
            "evidence",
            "comment",
            "assisted",
            "first",
            "current",
        ]


@extend_schema_view(list=declare_schema(parameters=[RatingFilterSerializer]))
class RatingViewSet(ReadOnlyStudyScopedViewSet):
    """Ratings that count in the results, with those that an amendment replaced."""

    roles = LEAD_ROLES
    serializer_class = RatingSerializer
    filter_serializer_class = RatingFilterSerializer

    def get_visible_queryset(self) -> QuerySet[Rating]:
        visible_chart = get_charts_with_named_ratings(self.actor).filter(pk=OuterRef("submission__chart"))
        ratings = get_counted_ratings(self.actor.study).filter(Exists(visible_chart))
        return ratings.select_related("submission__chart", "submission__rater", "phenotype")

    def record_access(self, items: list[Rating]) -> None:
        record_reveal(self.actor, "ratings", [rating.submission.chart_id for rating in items])


class OverruledFilterSerializer(serializers.Serializer[Any]):
    test = serializers.BooleanField(
        default=False, help_text="Include test charts. Once you have seen one's label, no round will assign it to you."
    )


class OverruledSerializer(serializers.ModelSerializer[Rating]):
    chart_id = serializers.CharField(source="submission.chart.external_id")
    phenotype = serializers.CharField(source="phenotype.name")
    decision = serializers.CharField(source="decision.answer")
    reason = serializers.CharField(source="decision.reason")

    class Meta:
        model = Rating
        fields = ["id", "chart_id", "phenotype", "answer", "decision", "reason"]


@extend_schema_view(list=declare_schema(parameters=[OverruledFilterSerializer]))
class OverruledRatingViewSet(mixins.ListModelMixin, StudyScopedViewSet):
    """Your own ratings that a senior decided otherwise, with their reasons."""

    roles = claims.RATING_ROLES
    serializer_class = OverruledSerializer

    def get_visible_queryset(self) -> QuerySet[Rating]:
        return get_overruled_ratings(self.actor)

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        include_test_charts = self.parse_query(OverruledFilterSerializer)["test"]
        return queryset if include_test_charts else queryset.exclude(IS_ON_TEST_CHART)

    def record_access(self, items: list[Rating]) -> None:
        reveal_decisions(self.actor, items)
