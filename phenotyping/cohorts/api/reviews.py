"""The API endpoint for reviews."""

from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import READER_ROLES, build_unblinded_filter, get_unblinded_charts, record_reveal
from annotations.phenotypes.queries import get_phenotype_by_name
from annotations.phenotypes.serializers import PhenotypeFilterSerializer
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet
from phenotyping.cohorts.actions.reviews import record_review, set_review_training, undo_review
from phenotyping.cohorts.models import REVIEW_DECISIONS, Review
from phenotyping.cohorts.queries import is_review_training_enabled


class ReviewSerializer(serializers.ModelSerializer[Review]):
    chart_id = serializers.CharField(source="chart.external_id")
    phenotype = serializers.CharField(source="phenotype.name")
    decision = serializers.ChoiceField(list(REVIEW_DECISIONS))
    reviewer = serializers.CharField(source="reviewer.username")
    replaced_reviewer = serializers.CharField(source="replaces.reviewer.username", allow_null=True)
    restored_by = serializers.CharField(source="restored_by.username", allow_null=True)

    class Meta:
        model = Review
        fields = [
            "id",
            "chart_id",
            "phenotype",
            "decision",
            "reviewer",
            "model",
            "current",
            "created_at",
            "replaces",
            "replaced_reviewer",
            "restored_by",
        ]


class NewReviewSerializer(serializers.Serializer[Any]):
    chart_id = serializers.CharField()
    phenotype = serializers.CharField()
    decision = serializers.ChoiceField(list(REVIEW_DECISIONS))
    last_note_id = serializers.IntegerField(required=False, help_text="Rejected if the chart has gained notes since.")
    definition_version = serializers.IntegerField(
        required=False, min_value=1, max_value=2**15 - 1, help_text="Rejected if the meaning has changed since."
    )
    seen_review_id = serializers.IntegerField(
        required=False, allow_null=True, help_text="The id of the current review, or null. Rejected if it has changed."
    )

    def validate_seen_review_id(self, value: int | None) -> int:
        """Convert null to 0, which `record_review` reads as "no review". It reads None as "do not check"."""
        return value or 0


class ReviewFilterSerializer(PhenotypeFilterSerializer):
    current = serializers.BooleanField(required=False)


class ReviewTrainingSerializer(serializers.Serializer[Any]):
    allowed = serializers.BooleanField()


@extend_schema_view(list=declare_schema(parameters=[ReviewFilterSerializer]))
class ReviewViewSet(ReadOnlyStudyScopedViewSet):
    """Reviewers' decisions, made with model output in view. A later one takes over as `current`."""

    roles = READER_ROLES
    serializer_class = ReviewSerializer
    filter_serializer_class = ReviewFilterSerializer

    def get_visible_queryset(self) -> QuerySet[Review]:
        reviews = Review.objects.filter(build_unblinded_filter(self.actor), phenotype__study=self.actor.study)
        return reviews.select_related("chart", "phenotype", "reviewer", "replaces__reviewer", "restored_by")

    def record_access(self, items: list[Review]) -> None:
        record_reveal(self.actor, "review", [review.chart_id for review in items])

    @declare_schema(request=NewReviewSerializer, responses={201: ReviewSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        body = self.parse_body(NewReviewSerializer)
        chart = get_object_or_404(get_unblinded_charts(self.actor), external_id=body.pop("chart_id"))
        phenotype = get_phenotype_by_name(self.actor.study, body.pop("phenotype"))
        review = record_review(actor=self.actor, chart=chart, phenotype=phenotype, **body)
        return Response(ReviewSerializer(review).data, status=201)

    @declare_schema(request=None, responses={201: ReviewSerializer})
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, **_: Any) -> Response:
        """For its reviewer or an admin, while it is current. Appends and returns a copy of the review before it."""
        restored = undo_review(actor=self.actor, review=self.get_object())
        return Response(ReviewSerializer(restored).data, status=201)

    @action(detail=False, methods=["get", "put"], serializer_class=ReviewTrainingSerializer)
    def training(self, request: Request, **_: Any) -> Response:
        """Whether reviews are used as training labels, which an admin decides. They are never test labels."""
        if request.method == "PUT":
            self.actor.require_role(Role.ADMIN)  # Before parsing, so that another role gets 403 for any body.
            set_review_training(actor=self.actor, allowed=self.parse_body(ReviewTrainingSerializer)["allowed"])
        return Response({"allowed": is_review_training_enabled(self.actor.study)})
