"""Runs each form submission once, however often a browser sends it.

Django masks the CSRF token differently in each rendered page, so the token with the URL, fields and files identifies
one submission. The first request inserts a `FormSubmission` row. A duplicate waits for that request and gets its
response.

A redirect is stored, since a view redirects after a change. Any other response (validation errors, a preview, a
download) is not, and its duplicate runs the view again. A view that changes something and renders its result must
pass the response to `mark_replayable`. Stored responses are encrypted with a key that is derived from the request and
never stored. Requests from scripts (the API, rating drafts, htmx) cost no query here.
"""

import base64
import hashlib
import json
import time
from dataclasses import asdict, dataclass
from datetime import timedelta
from http import HTTPStatus
from http.cookies import SimpleCookie

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib import messages
from django.core.files.uploadedfile import UploadedFile
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.crypto import salted_hmac

from chartreview.lib.web.middleware import RequestHandler
from chartreview.studies.accounts.reauthentication import is_sign_in_redirect
from chartreview.studies.models import FormSubmission

FORM_CONTENT_TYPES = ("application/x-www-form-urlencoded", "multipart/form-data")
POLL_INTERVAL_SECONDS = 0.05
WAIT_TIMEOUT = timedelta(seconds=90)
"""How long after the first request began a duplicate waits for it."""
REPLAY_PERIOD = timedelta(seconds=30)
"""How long after the first request ended a duplicate gets its body and cookies. A later one is only redirected."""
ALREADY_SUBMITTED_MESSAGE = "This form was already submitted, so nothing was done a second time."


@dataclass(frozen=True)
class StoredResponse:
    location: str
    """The redirect's target, or the request's URL if `body` is set."""
    body: str | None
    cookies: list[str]
    session_keys: list[str | None]
    """The session cookie that the request sent, and the one that the response set."""

    def build_response(self) -> HttpResponse:
        response = HttpResponseRedirect(self.location) if self.body is None else HttpResponse(self.body)
        for cookie in self.cookies:
            response.cookies.update(SimpleCookie(cookie))
        return response


class IdempotentFormMiddleware:
    """Must precede `SessionMiddleware` and `CsrfViewMiddleware`, since the first request may rotate both cookies."""

    def __init__(self, get_response: RequestHandler) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not _is_form_submission(request):
            return self.get_response(request)
        digest, cipher = _derive_keys(request)
        while True:
            submission, created = FormSubmission.objects.get_or_create(digest=digest)
            if created:
                return self._run_view(request, submission, cipher)
            if submission.encrypted_response:
                return self._replay_response(request, submission, cipher)
            if timezone.now() > submission.updated_at + WAIT_TIMEOUT:
                # The first request's process may have died, so whether it made its change is unknown.
                return HttpResponse(
                    render_to_string("chartreview/lib/forms/unconfirmed.html"), status=HTTPStatus.CONFLICT
                )
            time.sleep(POLL_INTERVAL_SECONDS)

    def process_view(self, request: HttpRequest, *_: object) -> HttpResponse | None:
        """Redirect a late duplicate. This hook runs after the message storage has been set up."""
        location = getattr(request, "duplicate_location", None)
        if location is None:
            return None
        messages.info(request, ALREADY_SUBMITTED_MESSAGE)
        return HttpResponseRedirect(location)

    def _run_view(self, request: HttpRequest, submission: FormSubmission, cipher: Fernet) -> HttpResponse:
        response = self.get_response(request)
        stored_response = _capture_response(request, response)
        if stored_response is None:
            submission.delete()
            return response
        submission.encrypted_response = cipher.encrypt(json.dumps(asdict(stored_response)).encode()).decode()
        submission.save()
        expired_before = timezone.now() - timedelta(seconds=settings.SESSION_COOKIE_AGE)
        FormSubmission.objects.filter(updated_at__lt=expired_before).delete()
        return response

    def _replay_response(self, request: HttpRequest, submission: FormSubmission, cipher: Fernet) -> HttpResponse:
        stored_response = StoredResponse(**json.loads(cipher.decrypt(submission.encrypted_response)))
        is_recent = timezone.now() < submission.updated_at + REPLAY_PERIOD
        is_same_session = request.COOKIES.get(settings.SESSION_COOKIE_NAME) in stored_response.session_keys
        if not (is_recent and is_same_session):
            setattr(request, "duplicate_location", stored_response.location)  # noqa: B010
            return self.get_response(request)
        return stored_response.build_response()


def mark_replayable(response: HttpResponse) -> HttpResponse:
    """Mark an HTML `response` as the result of a change, so that a duplicate request gets the same page.

    For a secret that is shown once and so cannot follow a redirect. The page must hold no patient data.
    """
    setattr(response, "replayable", True)  # noqa: B010
    return response


def _is_form_submission(request: HttpRequest) -> bool:
    if request.method != "POST" or request.content_type not in FORM_CONTENT_TYPES:
        return False
    if "HX-Request" in request.headers or request.path.startswith("/api/"):
        return False
    cookie = request.COOKIES.get(settings.CSRF_COOKIE_NAME)
    # A script may send the cookie's value as its token. That is constant, so it identifies no page.
    return cookie is not None and any(token != cookie for token in request.POST.getlist("csrfmiddlewaretoken"))


def _derive_keys(request: HttpRequest) -> tuple[str, Fernet]:
    """Return the submission's lookup digest and its cipher. Neither can be computed from the other."""
    files = [(field_name, list(map(_hash_file, uploads))) for field_name, uploads in request.FILES.lists()]
    content = json.dumps([request.get_full_path(), list(request.POST.lists()), files])
    key_material = salted_hmac("chartreview.idempotency", content, algorithm="sha512").digest()
    return key_material[:32].hex(), Fernet(base64.urlsafe_b64encode(key_material[32:]))


def _hash_file(file: UploadedFile[bytes]) -> tuple[str | None, str]:
    content_hash = hashlib.sha256()
    for chunk in file.chunks():
        content_hash.update(chunk)
    file.seek(0)
    return file.name, content_hash.hexdigest()


def _capture_response(request: HttpRequest, response: HttpResponse) -> StoredResponse | None:
    """Return None if `response` reports no change. A redirect to sign in means that the view did not run."""
    if hasattr(response, "replayable"):
        location = request.get_full_path()
        body = response.text
    elif isinstance(response, HttpResponseRedirect) and not is_sign_in_redirect(response):
        location = response.url
        body = None
    else:
        return None
    session_keys = [request.COOKIES.get(settings.SESSION_COOKIE_NAME)]
    if session_cookie := response.cookies.get(settings.SESSION_COOKIE_NAME):
        session_keys.append(session_cookie.value or None)
    cookies = [cookie.OutputString() for cookie in response.cookies.values()]
    return StoredResponse(location, body, cookies, session_keys)
