"""Recent searches in the session. A search may name a patient, so a URL holds only a token for it."""

import secrets

from django.http import HttpRequest

from chartreview.studies.access import Actor

SESSION_KEY = "searches"
MAX_SAVED_SEARCH_COUNT = 30


def save_search(request: HttpRequest, actor: Actor, text: str) -> str:
    """Store `text` in the session, and return its token."""
    token = secrets.token_hex(6)
    searches = [*request.session.get(SESSION_KEY, []), [token, actor.study.pk, text]]
    request.session[SESSION_KEY] = searches[-MAX_SAVED_SEARCH_COUNT:]
    return token


def load_search(request: HttpRequest, actor: Actor) -> str:
    """Return the text for the token in the `search` parameter, or an empty string if this session does not have it."""
    for token, study_id, text in request.session.get(SESSION_KEY, []):
        if token == request.GET.get("search") and study_id == actor.study.pk:
            return str(text)
    return ""
