"""The `{% viewer displayed_chart marks %}` tag, which renders a chart's notes."""

from django import template

from chartreview.notes.viewer import build_viewer_context

register = template.Library()
register.inclusion_tag("chartreview/notes/viewer.html", name="viewer")(build_viewer_context)
