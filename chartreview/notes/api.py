"""The API endpoint that lists and imports notes."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_view
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.schema import declare_schema
from chartreview.notes.importing.actions import request_note_import
from chartreview.notes.models import Note
from chartreview.notes.queries import get_published_notes
from chartreview.notes.serializers import NoteFilterSerializer, NoteSerializer, UploadSerializer
from chartreview.notes.uploads.inputs import STAGED_CHUNK_SIZE
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from chartreview.studies.viewsets import ReadOnlyStudyScopedViewSet


@extend_schema_view(list=declare_schema(parameters=[NoteFilterSerializer]))
class NoteViewSet(ReadOnlyStudyScopedViewSet):
    """The study's notes. Reading one is audited."""

    roles = (Role.REVIEWER, Role.ADMIN)
    serializer_class = NoteSerializer
    filter_serializer_class = NoteFilterSerializer
    parser_classes = [MultiPartParser]

    def get_visible_queryset(self) -> QuerySet[Note]:
        return get_published_notes(self.actor.study).select_related("chart__patient")

    def record_access(self, items: list[Note]) -> None:
        record_event(self.actor, "notes.read", charts=[note.chart_id for note in items])

    @declare_schema(request=UploadSerializer, responses={202: JobSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        """Starts the import of a file of notes."""
        self.actor.require_role(Role.ADMIN)
        file = self.parse_body(UploadSerializer)["file"]
        job = request_note_import(actor=self.actor, upload=file.chunks(STAGED_CHUNK_SIZE))
        return build_accepted_response(job)
