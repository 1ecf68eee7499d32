"""The template variables that every page has."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest

from chartreview.studies.accounts.reauthentication import get_return_url
from chartreview.studies.accounts.sessions import get_idle_timings


def get_page_context(request: HttpRequest) -> dict[str, Any]:
    """Return the variables of base.html. `study` and `roles` are present only under `require_study_role`."""
    context: dict[str, Any] = {
        "demo": settings.DEMO,
        "provider": settings.OIDC,
        "idle_timings": get_idle_timings(request),
        "sign_in_page": settings.LOGIN_URL,
    }
    if request.method == "POST":
        context["return_url"] = get_return_url(request)
    if actor := getattr(request, "actor", None):
        context["study"] = actor.study
        context["roles"] = actor.roles
    return context
