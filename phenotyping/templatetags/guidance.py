"""The template tag that links the admin of a new study to the next onboarding step."""

from django import template
from django.urls import reverse
from django.utils.html import format_html

from chartreview.studies.models import Role
from phenotyping.dashboard.onboarding import OnboardingStatus

register = template.Library()


@register.simple_tag(takes_context=True, name="next_step")
def render_next_step(context: template.Context) -> str:
    """Render a link to the next step, unless there is none or it is on the current page."""
    if Role.ADMIN not in context["roles"]:
        return ""
    step = OnboardingStatus(context["study"]).get_next_step()
    if step is None:
        return ""
    url_name, description = step
    if url_name == context["request"].resolver_match.url_name:
        return ""
    url = reverse(url_name, args=[context["study"].pk])
    return format_html('<p class="notice">When you are done here, <a href="{}">{}</a>.</p>', url, description)
