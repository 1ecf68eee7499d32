"""The API endpoint for phrase studies."""

from typing import Any

from django.db.models import Prefetch, QuerySet
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.phenotypes.queries import get_phenotype_by_name
from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet
from phenotyping.evaluation.serializers import convert_to_records
from phenotyping.phrase_studies import actions
from phenotyping.phrase_studies.models import MAX_PHRASE_STUDY_NAME_LENGTH, PhraseItem, PhraseStudy
from phenotyping.phrase_studies.results import PhraseStudyResults


class PhraseItemSerializer(serializers.ModelSerializer[PhraseItem]):
    phenotype = serializers.CharField(source="phenotype.name")

    class Meta:
        model = PhraseItem
        fields = ["id", "phenotype", "text"]


class PhraseStudySerializer(serializers.ModelSerializer[PhraseStudy]):
    items = PhraseItemSerializer(many=True)

    class Meta:
        model = PhraseStudy
        fields = ["id", "name", "items"]


class NewPhraseStudySerializer(serializers.Serializer[Any]):
    name = serializers.CharField(max_length=MAX_PHRASE_STUDY_NAME_LENGTH)
    models = serializers.ListField(child=serializers.CharField(), min_length=1, help_text="The titles of models.")


class PhraseScoreSerializer(serializers.Serializer[Any]):
    item = serializers.IntegerField()
    score = serializers.IntegerField(min_value=0, max_value=max(actions.PHRASE_RATING_SCALE))


class PhraseRatingsSerializer(serializers.Serializer[Any]):
    phenotype = serializers.CharField()
    scores = PhraseScoreSerializer(many=True)
    comment = serializers.CharField(default="", allow_blank=True, max_length=actions.MAX_COMMENT_LENGTH)

    def validate_scores(self, scores: list[dict[str, int]]) -> list[dict[str, int]]:
        if len({score["item"] for score in scores}) < len(scores):
            raise serializers.ValidationError("Give each item only once.")
        return scores


class PhraseStudyViewSet(ReadOnlyStudyScopedViewSet):
    """Phrase studies, with the origin of each phrase hidden."""

    roles = tuple(Role)
    serializer_class = PhraseStudySerializer

    def get_visible_queryset(self) -> QuerySet[PhraseStudy]:
        items = PhraseItem.objects.filter(phenotype__retired=False).select_related("phenotype").order_by("pk")
        return self.actor.study.phrase_studies.prefetch_related(Prefetch("items", items))

    def record_access(self, items: list[PhraseStudy]) -> None:
        if self.action in ("list", "retrieve"):
            phrase_items = (item for phrase_study in items for item in phrase_study.items.all())
            actions.record_phrases_shown(self.actor, phrase_items)

    @declare_schema(request=NewPhraseStudySerializer, responses={202: JobSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        self.actor.require_role(Role.ADMIN)  # Before parsing, so that another role gets 403 for any body.
        body = self.parse_body(NewPhraseStudySerializer)
        job = actions.request_phrase_study(actor=self.actor, name=body["name"], model_titles=body["models"])
        return build_accepted_response(job)

    @declare_schema(request=PhraseRatingsSerializer, responses={204: None})
    @action(detail=True, methods=["post"], roles=actions.PHRASE_RATER_ROLES)
    def rate(self, request: Request, **_: Any) -> Response:
        """Rates all phrases of one phenotype."""
        phrase_study = self.get_object()
        body = self.parse_body(PhraseRatingsSerializer)
        actions.record_phrase_ratings(
            actor=self.actor,
            phrase_study=phrase_study,
            phenotype=get_phenotype_by_name(self.actor.study, body["phenotype"]),
            scores={rating["item"]: rating["score"] for rating in body["scores"]},
            comment=body["comment"],
        )
        return Response(status=204)

    @declare_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True, roles=(Role.ADMIN,))
    def outcome(self, request: Request, **_: Any) -> Response:
        """Each model's mean rating, and a t-test for each pair of models."""
        results = PhraseStudyResults(self.get_object())
        return Response(
            {"models": convert_to_records(results.summary_table), "tests": convert_to_records(results.test_table)}
        )
