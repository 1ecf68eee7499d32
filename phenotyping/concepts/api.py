"""The `vocabularies` endpoint."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.phenotypes.queries import get_phenotype_by_name
from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from chartreview.studies.viewsets import StudyScopedViewSet
from phenotyping.concepts import actions
from phenotyping.concepts.catalog import MAX_QUERY_LENGTH, ConceptCatalog
from phenotyping.concepts.models import StudyVocabulary
from phenotyping.concepts.vocabularies import get_vocabularies


class VocabularySerializer(serializers.ModelSerializer[StudyVocabulary]):
    class Meta:
        model = StudyVocabulary
        fields = ["id", "name", "concepts", "terms", "sources", "counted_charts", "created_at"]


class VocabularyUploadSerializer(serializers.Serializer[Any]):
    files = serializers.ListField(child=serializers.FileField(), min_length=1)
    sources = serializers.ListField(child=serializers.CharField(), default=list)
    semantic_types = serializers.ListField(child=serializers.CharField(), default=list)
    languages = serializers.ListField(child=serializers.CharField(), default=list)


class ConceptSearchSerializer(serializers.Serializer[Any]):
    words = serializers.CharField(default="", allow_blank=True, max_length=MAX_QUERY_LENGTH)


class DictionaryChangeSerializer(serializers.Serializer[Any]):
    phenotype = serializers.CharField()
    add = serializers.ListField(child=serializers.CharField(), default=list)
    remove = serializers.ListField(child=serializers.CharField(), default=list)


class ConceptSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="concept.id")
    name = serializers.CharField(source="concept.name")
    charts = serializers.IntegerField(source="chart_count")


class VocabularyViewSet(mixins.ListModelMixin, StudyScopedViewSet):
    """The study's concept vocabularies. The last is the one in use."""

    roles = actions.DICTIONARY_ROLES
    serializer_class = VocabularySerializer

    def get_visible_queryset(self) -> QuerySet[StudyVocabulary]:
        return get_vocabularies(self.actor.study)

    @declare_schema(request=VocabularyUploadSerializer, responses={202: JobSerializer})
    @action(detail=False, methods=["post"], parser_classes=[MultiPartParser], roles=(Role.ADMIN,))
    def upload(self, request: Request, **_: Any) -> Response:
        body = self.parse_body(VocabularyUploadSerializer)
        uploads = body.pop("files")
        return build_accepted_response(
            actions.request_vocabulary_import(actor=self.actor, uploads=uploads, filters=body)
        )

    @declare_schema(request=None, responses={202: JobSerializer})
    @action(detail=False, methods=["post"])
    def count(self, request: Request, **_: Any) -> Response:
        """Finds the concepts in all notes, and counts the charts of each."""
        return build_accepted_response(actions.request_concept_count(actor=self.actor))

    @declare_schema(request=ConceptSearchSerializer, responses=ConceptSerializer(many=True))
    @action(detail=False, methods=["post"], pagination_class=None)
    def search(self, request: Request, **_: Any) -> Response:
        catalog = ConceptCatalog(self.actor.study)
        entries = catalog.search_entries(self.parse_body(ConceptSearchSerializer)["words"])
        return Response(ConceptSerializer(entries, many=True).data)

    @declare_schema(request=DictionaryChangeSerializer, responses=ConceptSerializer(many=True))
    @action(detail=False, methods=["post"], pagination_class=None)
    def dictionary(self, request: Request, **_: Any) -> Response:
        """Adds concepts to a phenotype's dictionary or removes them, and returns the whole dictionary."""
        body = self.parse_body(DictionaryChangeSerializer)
        phenotype = get_phenotype_by_name(self.actor.study, body["phenotype"])
        actions.update_dictionary(actor=self.actor, phenotype=phenotype, add=body["add"], remove=body["remove"])
        entries = ConceptCatalog(self.actor.study).get_entries(phenotype.dictionary)
        return Response(ConceptSerializer(entries, many=True).data)
