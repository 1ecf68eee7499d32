"""Returns a user to a usable page after their session has ended or changed under an open tab."""

from http import HTTPStatus
from urllib.parse import urlsplit, urlunsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, resolve_url
from django.urls import reverse

from chartreview.lib.web.middleware import RequestHandler
from chartreview.studies.shortcuts import get_form_page_url

FORM_NOT_PROCESSED_MESSAGE = "You were signed out, so that form was not processed. Sign in and send it again."
POST_ONLY_PAGE_MESSAGE = "That page is a step of a form, and cannot be opened by itself. Nothing was changed."


def redirect_interrupted_forms(get_response: RequestHandler) -> RequestHandler:
    """Return middleware that keeps a browser from ending on status 405 at a URL that accepts only POST."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if _is_interrupted_submission(request, response):
            return _redirect_to_sign_in(request)
        if _is_get_of_post_only_page(request, response):
            return _redirect_to_home(request)
        return response

    return handle_request


def get_return_url(request: HttpRequest) -> str:
    """Return the URL to open after signing in again. For a POST request, that is the page that holds the form."""
    form_page_url = get_form_page_url(request)
    if form_page_url is None:
        return request.get_full_path()
    url = urlsplit(form_page_url)
    return urlunsplit(("", "", url.path, url.query, url.fragment))


def is_sign_in_redirect(response: HttpResponse) -> bool:
    """Return whether `response` rejects a request that had no session."""
    if not isinstance(response, HttpResponseRedirect):
        return False
    return response.url.startswith(f"{resolve_url(settings.LOGIN_URL)}?next=")


def _is_interrupted_submission(request: HttpRequest, response: HttpResponse) -> bool:
    return (
        request.method == "POST"
        and is_sign_in_redirect(response)
        and _is_page_request(request)
        and not request.path.startswith(reverse("sign-in"))
    )


def _is_get_of_post_only_page(request: HttpRequest, response: HttpResponse) -> bool:
    is_not_allowed = response.status_code == HTTPStatus.METHOD_NOT_ALLOWED
    return request.method == "GET" and is_not_allowed and _is_page_request(request)


def _is_page_request(request: HttpRequest) -> bool:
    return "text/html" in request.headers.get("Accept", "") and not request.path.startswith("/api/")


def _redirect_to_sign_in(request: HttpRequest) -> HttpResponse:
    if request.path != reverse("sign-out"):
        messages.warning(request, FORM_NOT_PROCESSED_MESSAGE)
    return redirect_to_login(get_return_url(request))


def _redirect_to_home(request: HttpRequest) -> HttpResponse:
    messages.info(request, POST_ONLY_PAGE_MESSAGE)
    study_id = request.resolver_match and request.resolver_match.kwargs.get("study_id")
    return redirect("home", study_id) if study_id else redirect("studies")
