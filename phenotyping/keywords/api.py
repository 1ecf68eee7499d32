"""The `keywords` endpoint."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.blinding import READER_ROLES
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.validation import MAX_KEYWORD_COUNT
from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.pagination import OffsetLimitSerializer
from chartreview.lib.api.schema import declare_schema
from chartreview.lib.exceptions import ConflictError
from chartreview.studies.models import Role
from chartreview.studies.viewsets import StudyScopedViewSet
from phenotyping.keywords import actions
from phenotyping.keywords.matches import KeywordMatches
from phenotyping.keywords.ranking import KeywordRanking
from phenotyping.keywords.related_words import suggest_related_words


class KeywordsSerializer(serializers.ModelSerializer[Phenotype]):
    keywords = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Phenotype
        fields = ["id", "name", "keywords"]


class KeywordChangeSerializer(serializers.Serializer[Any]):
    add = serializers.ListField(child=serializers.CharField(), required=False, max_length=MAX_KEYWORD_COUNT)
    remove = serializers.ListField(child=serializers.CharField(), required=False, max_length=MAX_KEYWORD_COUNT)


class RelatedSerializer(serializers.Serializer[Any]):
    words = serializers.ListField(child=serializers.CharField(), help_text="The closest first.")


class QuoteSerializer(serializers.Serializer[Any]):
    note_id = serializers.CharField()
    start = serializers.IntegerField(source="mention.start")
    end = serializers.IntegerField(source="mention.end")
    negated = serializers.BooleanField(source="mention.is_negated")
    family = serializers.BooleanField(source="mention.is_family")
    hypothetical = serializers.BooleanField(source="mention.is_hypothetical")
    uncertain = serializers.BooleanField(source="mention.is_uncertain")
    before = serializers.CharField(source="excerpt.before")
    phrase = serializers.CharField(source="excerpt.phrase")
    after = serializers.CharField(source="excerpt.after")


class KeywordMatchSerializer(serializers.Serializer[Any]):
    chart_id = serializers.CharField()
    patient_id = serializers.CharField()
    affirmed = serializers.BooleanField(
        source="is_affirmed", help_text="False if every mention is negated, hypothetical, uncertain or a relative's."
    )
    quotes = QuoteSerializer(source="snippets", many=True)


class KeywordMatchesSerializer(serializers.Serializer[Any]):
    affirmed = serializers.IntegerField(help_text="How many charts affirm a term. They come first.")
    only_denied = serializers.IntegerField()
    terms = serializers.DictField(child=serializers.IntegerField(), help_text="The study's charts that affirm each.")
    results = KeywordMatchSerializer(many=True)


class KeywordViewSet(StudyScopedViewSet):
    """A phenotype's keywords, under the phenotype's id."""

    roles = READER_ROLES
    serializer_class = KeywordsSerializer

    def get_visible_queryset(self) -> QuerySet[Phenotype]:
        return self.actor.study.phenotypes.all()

    @declare_schema(request=KeywordChangeSerializer)
    @action(detail=True, methods=["post"], roles=(Role.ADMIN,))
    def change(self, request: Request, **_: Any) -> Response:
        """Adds and removes keywords, and leaves the others as they are."""
        phenotype = self.get_object()
        actions.update_keywords(actor=self.actor, phenotype=phenotype, **self.parse_body(KeywordChangeSerializer))
        return Response(KeywordsSerializer(phenotype).data)

    @declare_schema(parameters=[OffsetLimitSerializer], responses=KeywordMatchesSerializer)
    @action(detail=True)
    def matches(self, request: Request, **_: Any) -> Response:
        """Charts in order of their keyword matches, which are not probabilities. 409 until a POST has counted them."""
        ranking = KeywordRanking.from_stored_counts(self.get_object())
        query = self.parse_query(OffsetLimitSerializer)
        if not ranking.is_complete:
            raise ConflictError("Some terms or notes have not been counted. POST here, and wait for the job.")
        matches = KeywordMatches(self.actor, ranking)
        chart_pks = matches.chart_pks[query["offset"] : query["offset"] + query["limit"]]
        data = {
            "affirmed": matches.affirmed_count,
            "only_denied": matches.non_affirmed_count,
            "terms": ranking.document_frequencies,
            "results": matches.read_matches(chart_pks),
        }
        return Response(KeywordMatchesSerializer(data).data)

    @declare_schema(request=None, responses={202: JobSerializer})
    @matches.mapping.post
    def count(self, request: Request, **_: Any) -> Response:
        return build_accepted_response(actions.request_keyword_count(actor=self.actor, phenotype=self.get_object()))

    @declare_schema(responses=RelatedSerializer)
    @action(detail=True, roles=(Role.ADMIN,))
    def related(self, request: Request, **_: Any) -> Response:
        """Words that the notes use as they use the phenotype's terms. 409 until a POST has learned them."""
        words = suggest_related_words(self.get_object())
        if words is None:
            raise ConflictError("Related words have not been learned yet. POST here, and wait for the job.")
        return Response({"words": words})

    @declare_schema(request=None, responses={202: JobSerializer})
    @related.mapping.post
    def learn(self, request: Request, **_: Any) -> Response:
        self.get_object()  # Raises 404 for an unknown phenotype.
        return build_accepted_response(actions.request_related_words(actor=self.actor))
