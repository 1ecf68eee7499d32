"""The URLs of the audit trail."""

from django.urls import path

from chartreview.studies.audit import views
from chartreview.studies.audit.api import AuditEventViewSet

study_patterns = [path("audit/", views.list_audit_events, name="audit")]

endpoints = {"events": AuditEventViewSet}
