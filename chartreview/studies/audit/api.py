"""The API endpoint of the audit trail."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema_view
from rest_framework import mixins, serializers

from chartreview.lib.api.schema import declare_schema
from chartreview.studies.audit.queries import get_audit_trail
from chartreview.studies.models import AuditEvent, Role
from chartreview.studies.viewsets import StudyScopedViewSet


class EventSerializer(serializers.ModelSerializer[AuditEvent]):
    username = serializers.CharField(source="user.username", allow_null=True, help_text="Null for the operator.")
    chart_count = serializers.IntegerField(help_text="How many charts it concerned.")

    class Meta:
        model = AuditEvent
        fields = ["id", "at", "username", "via", "address", "action", "detail", "chart_count"]


class EventFilterSerializer(serializers.Serializer[Any]):
    username = serializers.CharField(source="user__username__iexact", required=False)
    action = serializers.CharField(source="action__startswith", required=False, help_text="The action, or its start.")
    since = serializers.DateTimeField(source="at__gte", required=False)
    before = serializers.DateTimeField(source="at__lt", required=False)


@extend_schema_view(list=declare_schema(parameters=[EventFilterSerializer]))
class AuditEventViewSet(mixins.ListModelMixin, StudyScopedViewSet):
    """The audit trail, oldest first."""

    roles = (Role.ADMIN,)
    serializer_class = EventSerializer
    filter_serializer_class = EventFilterSerializer

    def get_visible_queryset(self) -> QuerySet[AuditEvent]:
        return get_audit_trail(self.actor.study)
