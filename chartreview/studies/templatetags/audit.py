"""The template filter that formats an audit event."""

from django import template

from chartreview.studies.audit.formatting import format_event

register = template.Library()
register.filter(format_event)
