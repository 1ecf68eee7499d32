"""The API endpoint that imports structured data."""

from typing import Any

from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from chartreview.jobs.api import JobSerializer, build_accepted_response
from chartreview.lib.api.schema import declare_schema
from chartreview.notes.dates import DateOrder
from chartreview.notes.uploads.inputs import STAGED_CHUNK_SIZE
from chartreview.records.importing.actions import request_record_import
from chartreview.records.importing.columns import RECORD_KINDS
from chartreview.studies.models import Role
from chartreview.studies.viewsets import StudyScopedViewSet


class RecordsUploadSerializer(serializers.Serializer[Any]):
    kind = serializers.ChoiceField(list(RECORD_KINDS))
    file = serializers.FileField()
    date_order = serializers.ChoiceField(DateOrder.choices, required=False)


class RecordViewSet(StudyScopedViewSet):
    """A roster of encounters, or their codes, results or medications."""

    roles = (Role.ADMIN,)
    parser_classes = [MultiPartParser]

    @declare_schema(request=RecordsUploadSerializer, responses={202: JobSerializer})
    def create(self, request: Request, **kwargs: Any) -> Response:
        data = self.parse_body(RecordsUploadSerializer)
        file = data.pop("file")
        job = request_record_import(actor=self.actor, upload=file.chunks(STAGED_CHUNK_SIZE), **data)
        return build_accepted_response(job)
