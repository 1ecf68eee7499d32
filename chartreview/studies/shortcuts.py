"""Helpers for views."""

from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from chartreview.studies.access import Actor
from chartreview.studies.models import User


def redirect_back(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Redirect to the page whose form was posted, or else to the study's home page."""
    referrer = get_form_page_url(request)
    return HttpResponseRedirect(referrer) if referrer else redirect("home", actor.study.pk)


def get_form_page_url(request: HttpRequest) -> str | None:
    """Return the referrer of a POST request if it is a URL of this site, and otherwise None."""
    referrer = request.headers.get("Referer", "")
    if request.method == "POST" and url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return referrer
    return None


def get_signed_in_user(request: HttpRequest) -> User:
    assert isinstance(request.user, User)  # guaranteed by LoginRequiredMiddleware
    return request.user
