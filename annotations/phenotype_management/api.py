"""The API endpoint for phenotypes. Its serializers only parse: the actions validate."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_view
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.phenotype_management import actions
from annotations.phenotype_management.importing import DefinitionChange, import_phenotypes
from annotations.phenotype_management.phenotype_templates import PHENOTYPE_TEMPLATES
from annotations.phenotypes import validation
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import get_all_phenotypes
from annotations.phenotypes.scales import MAX_SCALE_TEXT_LENGTH, STANDARD_SCALE, AnswerScale
from annotations.rounds.follow_ups import add_follow_up_questions
from chartreview.lib.api.schema import declare_schema
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet


class PhenotypeSerializer(serializers.ModelSerializer[Phenotype]):
    definition = serializers.CharField(
        source="definition.text",
        allow_blank=True,
        default="",
        help_text=f"Up to {validation.MAX_DEFINITION_LENGTH:,} characters.",
    )
    version = serializers.IntegerField(source="definition.version", read_only=True)
    scale = serializers.CharField(
        source="definition.scale_text",
        default=str(STANDARD_SCALE),
        max_length=MAX_SCALE_TEXT_LENGTH,
        help_text="One `answer = side` option on each line.",
    )
    keywords = serializers.ListField(
        child=serializers.CharField(),
        default=list,
        help_text=f"Up to {validation.MAX_KEYWORD_COUNT}, of {validation.MAX_KEYWORD_LIST_LENGTH:,} characters in all.",
    )
    new_meaning = serializers.BooleanField(write_only=True, default=None, allow_null=True, help_text="For an edit.")

    class Meta:
        model = Phenotype
        fields = ["id", "name", "definition", "version", "scale", "keywords", "retired", "new_meaning"]
        read_only_fields = ["retired"]


class FollowUpCountSerializer(serializers.Serializer[Any]):
    charts = serializers.IntegerField(help_text="The number of charts that will be asked about again.")


class PhenotypeChangeSerializer(serializers.Serializer[Any]):
    retired = serializers.BooleanField()


class PhenotypeUploadSerializer(serializers.Serializer[Any]):
    file = serializers.FileField(help_text="A table of `name`, and optionally `definition` and `keywords`.")
    definition_change = serializers.ChoiceField(
        DefinitionChange.choices,
        default="",
        help_text="Required if the file replaces the definition of a phenotype that has answers.",
    )


class PhenotypeImportReportSerializer(serializers.Serializer[Any]):
    report = serializers.ListField(child=serializers.CharField())


class PhenotypeTemplateSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    definition = serializers.CharField()
    keywords = serializers.ListField(child=serializers.CharField())


class RetiredFilterSerializer(serializers.Serializer[Any]):
    retired = serializers.BooleanField(default=False, help_text="Lists the retired phenotypes instead.")


@extend_schema_view(list=declare_schema(parameters=[RetiredFilterSerializer]))
class PhenotypeViewSet(ReadOnlyStudyScopedViewSet):
    """The conditions to find, with their current definitions."""

    roles = tuple(Role)
    serializer_class = PhenotypeSerializer
    filter_serializer_class = RetiredFilterSerializer

    def get_visible_queryset(self) -> QuerySet[Phenotype]:
        return get_all_phenotypes(self.actor.study)

    def filter_queryset(self, queryset: QuerySet[Any, Any]) -> QuerySet[Any, Any]:
        """Apply the default of `retired` too, which the base class would skip."""
        return queryset if self.detail else queryset.filter(**self.parse_query(RetiredFilterSerializer))

    @declare_schema(responses={201: PhenotypeSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        self.actor.require_role(Role.ADMIN)
        body = self.parse_body(PhenotypeSerializer)
        phenotype = actions.create_phenotype(actor=self.actor, **_build_action_arguments(body))
        return Response(PhenotypeSerializer(phenotype).data, status=201)

    def update(self, request: Request, **_: Any) -> Response:
        self.actor.require_role(Role.ADMIN)
        body = self.parse_body(PhenotypeSerializer)
        phenotype = self.get_object()
        actions.update_phenotype(
            actor=self.actor, phenotype=phenotype, new_meaning=body["new_meaning"], **_build_action_arguments(body)
        )
        return Response(PhenotypeSerializer(phenotype).data)

    def destroy(self, request: Request, **_: Any) -> Response:
        """Deletes a phenotype that no rating, label, model or cohort refers to. Otherwise the status is 409."""
        actions.delete_phenotype(actor=self.actor, phenotype=self.get_object())
        return Response(status=204)

    @declare_schema(request=PhenotypeUploadSerializer, responses=PhenotypeImportReportSerializer)
    @action(
        detail=False,
        methods=["post"],
        url_path="import",
        url_name="import",
        parser_classes=[MultiPartParser],
        roles=(Role.ADMIN,),
    )
    def import_file(self, request: Request, **_: Any) -> Response:
        """Creates or updates a phenotype for each name in a table. If one row is rejected, nothing changes."""
        body = self.parse_body(PhenotypeUploadSerializer)
        report = import_phenotypes(
            actor=self.actor, file=body["file"].file, definition_change=body["definition_change"]
        )
        return Response({"report": report})

    @declare_schema(responses=PhenotypeTemplateSerializer(many=True))
    @action(detail=False, url_path="templates", url_name="templates", pagination_class=None, roles=(Role.ADMIN,))
    def list_templates(self, request: Request, **_: Any) -> Response:
        """Lists starting points for new phenotypes. Each one is a valid body for creating a phenotype."""
        return Response(PhenotypeTemplateSerializer(list(PHENOTYPE_TEMPLATES.values()), many=True).data)

    @declare_schema(request=PhenotypeChangeSerializer)
    @action(detail=True, methods=["post"], roles=(Role.ADMIN,))
    def change(self, request: Request, **_: Any) -> Response:
        """Retires or restores the phenotype. A retired one is not asked, trained, scored or offered."""
        phenotype = self.get_object()
        if self.parse_body(PhenotypeChangeSerializer)["retired"]:
            actions.retire_phenotype(actor=self.actor, phenotype=phenotype)
        else:
            actions.restore_phenotype(actor=self.actor, phenotype=phenotype)
        return Response(PhenotypeSerializer(phenotype).data)

    @declare_schema(request=None, responses=FollowUpCountSerializer)
    @action(detail=True, methods=["post"], url_path="rate-again", roles=(Role.ADMIN,))
    def rate_again(self, request: Request, **_: Any) -> Response:
        """Asks about the phenotype, under its current meaning, on the charts that were rated before."""
        chart_count = add_follow_up_questions(actor=self.actor, phenotype=self.get_object())
        return Response({"charts": chart_count})


def _build_action_arguments(body: dict[str, Any]) -> dict[str, Any]:
    return {
        "name": body["name"],
        "text": body["definition"]["text"],
        "keywords": body["keywords"],
        "scale": AnswerScale.parse(body["definition"]["scale_text"]),
    }
