"""The API endpoint of the access report."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from chartreview.lib.api.schema import declare_schema
from chartreview.studies.audit.api import EventSerializer
from chartreview.studies.audit.formatting import format_event
from chartreview.studies.models import AuditEvent, Role
from chartreview.studies.viewsets import StudyScopedViewSet
from phenotyping.access_report.queries import find_patient_history, look_up_access_events


class AccessEventSerializer(EventSerializer):
    what = serializers.SerializerMethodField("format_description", help_text="The action, in words.")

    class Meta(EventSerializer.Meta):
        fields = [*EventSerializer.Meta.fields, "what"]
        ref_name = "Sighting"  # the published name of this schema

    def format_description(self, event: AuditEvent) -> str:
        return format_event(event)


class PatientLookupSerializer(serializers.Serializer[Any]):
    patient_id = serializers.CharField()


class AccessReportViewSet(StudyScopedViewSet):
    roles = (Role.ADMIN,)
    serializer_class = AccessEventSerializer

    @declare_schema(parameters=[PatientLookupSerializer])
    def list(self, request: Request, **_: Any) -> Response:
        """Who saw this patient: every chart, list, search result and export that showed them, oldest first."""
        history = find_patient_history(self.actor.study, **self.parse_query(PatientLookupSerializer))
        page = self.paginate_queryset(look_up_access_events(self.actor, history))
        return self.get_paginated_response(AccessEventSerializer(page, many=True).data)
