"""Middleware that applies to every page and endpoint."""

from collections.abc import Callable

from django.db.models import BigIntegerField
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

type RequestHandler = Callable[[HttpRequest], HttpResponse]


def disable_response_caching(get_response: RequestHandler) -> RequestHandler:
    """Forbid browsers and proxies to store a response. Static files are served before this middleware runs."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response["Cache-Control"] = "no-store"
        return response

    return middleware


class PrimaryKeyRangeMiddleware(MiddlewareMixin):
    """Responds with 404 if an integer in the URL exceeds 64 bits, since SQLite raises an error for such a parameter."""

    def process_view(
        self, request: HttpRequest, view: RequestHandler, view_args: object, view_kwargs: dict[str, object]
    ) -> None:
        if any(isinstance(value, int) and value > BigIntegerField.MAX_BIGINT for value in view_kwargs.values()):
            raise Http404
