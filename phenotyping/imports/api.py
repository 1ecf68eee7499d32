"""The API endpoints of uploads and imports."""

from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.types import OpenApiTypes
from rest_framework import mixins, serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from annotations.importing.values import VALUE_MEANINGS
from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.schema import declare_schema
from chartreview.notes.dates import DateOrder
from chartreview.notes.importing.options import LineSeparator
from chartreview.notes.models import Import, ImportContent, Upload
from chartreview.notes.queries import get_finished_imports
from chartreview.notes.uploads.actions import discard_upload, stage_upload
from chartreview.notes.uploads.queries import get_pending_uploads
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet, StudyScopedViewSet
from phenotyping.imports.actions import start_import, undo_import
from phenotyping.imports.previews.uploads import preview_upload
from phenotyping.imports.undo_summary import check_can_undo, count_removals, describe_other_effects


class WaitingUploadSerializer(serializers.ModelSerializer[Upload]):
    class Meta:
        model = Upload
        fields = ["id", "content", "size", "created_at", "choices", "error"]


class NewUploadSerializer(serializers.Serializer[Any]):
    content = serializers.ChoiceField(
        ImportContent.choices, help_text="Any but vocabulary, which goes to vocabularies/upload/."
    )
    file = serializers.FileField(required=False)
    server_file = serializers.CharField(required=False, help_text="A name in the server's import folder.")


class ImportChoicesSerializer(serializers.Serializer[Any]):
    columns = serializers.DictField(
        child=serializers.CharField(), default=dict, help_text="A meaning for each column to correct."
    )
    note_types = serializers.ListField(child=serializers.CharField(), default=list)
    date_order = serializers.ChoiceField(DateOrder.choices, required=False)
    join_lines = serializers.ChoiceField(LineSeparator.choices, required=False)
    rater = serializers.CharField(required=False, max_length=150)
    unmarked_absent = serializers.BooleanField(default=False)
    values = serializers.DictField(
        child=serializers.ChoiceField(list(VALUE_MEANINGS)),
        default=dict,
        help_text='For labels, a meaning for each value to map, as in {"-1": "unsure"}.',
    )


class UploadViewSet(mixins.ListModelMixin, StudyScopedViewSet):
    """Files that wait to be imported. Upload one, preview how it is read, and start its import with any corrections."""

    roles = (Role.ADMIN,)
    serializer_class = WaitingUploadSerializer

    def get_visible_queryset(self) -> QuerySet[Upload]:
        return get_pending_uploads(self.actor.study)

    @declare_schema(request={"multipart/form-data": NewUploadSerializer}, responses={201: WaitingUploadSerializer})
    def create(self, request: Request, **_: Any) -> Response:
        upload = stage_upload(actor=self.actor, **self.parse_body(NewUploadSerializer))
        return Response(WaitingUploadSerializer(upload).data, status=status.HTTP_201_CREATED)

    @declare_schema(request=ImportChoicesSerializer, responses=OpenApiTypes.OBJECT)
    @action(detail=True, methods=["post"])
    def preview(self, request: Request, **_: Any) -> Response:
        upload = self.get_object()
        preview = preview_upload(actor=self.actor, upload=upload, choices=self.parse_body(ImportChoicesSerializer))
        return Response(asdict(preview))

    @declare_schema(request=ImportChoicesSerializer, responses={202: JobSerializer})
    @action(detail=True, methods=["post"])
    def start(self, request: Request, **_: Any) -> Response:
        upload = self.get_object()
        job = start_import(actor=self.actor, upload=upload, choices=self.parse_body(ImportChoicesSerializer))
        return build_accepted_response(job)

    @declare_schema(request=None, responses={204: None})
    @action(detail=True, methods=["post"])
    def discard(self, request: Request, **_: Any) -> Response:
        discard_upload(actor=self.actor, upload=self.get_object())
        return Response(status=status.HTTP_204_NO_CONTENT)


class ImportSerializer(serializers.ModelSerializer[Import]):
    user = serializers.CharField(allow_null=True, help_text="Null if a command imported it.")

    class Meta:
        model = Import
        fields = ["id", "content", "format", "report", "created_at", "user"]


class ImportDetailSerializer(ImportSerializer):
    undo_effects = serializers.SerializerMethodField(help_text="What an undo would do besides removing rows.")

    class Meta(ImportSerializer.Meta):
        fields = [*ImportSerializer.Meta.fields, "undo_effects"]

    def get_undo_effects(self, source: Import) -> list[str]:
        return describe_other_effects(source)


class UndoSerializer(serializers.Serializer[Any]):
    confirmed = serializers.BooleanField(
        default=False, help_text="Without it, the response only counts what would be deleted."
    )


class ImportViewSet(ReadOnlyStudyScopedViewSet):
    """Finished imports, with their reports."""

    roles = (Role.ADMIN,)
    serializer_class = ImportSerializer

    def get_serializer_class(self) -> type[ImportSerializer]:
        return ImportDetailSerializer if self.action == "retrieve" else ImportSerializer

    def get_visible_queryset(self) -> QuerySet[Import]:
        return get_finished_imports(self.actor.study)

    @declare_schema(request=UndoSerializer, responses={200: OpenApiTypes.OBJECT, 202: JobSerializer})
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, **_: Any) -> Response:
        source = self.get_object()
        if self.parse_body(UndoSerializer)["confirmed"]:
            return build_accepted_response(undo_import(actor=self.actor, source=source))
        check_can_undo(source)
        return Response(count_removals(source))
