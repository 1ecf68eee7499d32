"""The pagination, parsing, content negotiation and exception handling of every API endpoint."""

from http import HTTPStatus
from typing import Any

from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from drf_spectacular.types import OpenApiTypes
from rest_framework.exceptions import NotFound, ParseError
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import Cursor, CursorPagination
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ChoiceField, Serializer

from chartreview.lib.exceptions import UserError
from chartreview.lib.tabular.formats import TABLE_FORMATS
from chartreview.lib.web.forms import parse_whole_number

TABLE_RESPONSES = {(200, table_format.content_type): OpenApiTypes.BINARY for table_format in TABLE_FORMATS.values()}
"""The OpenAPI responses of an action that downloads a table in the format that `FormatSerializer` selects."""


class FormatSerializer(Serializer[Any]):
    format = ChoiceField(list(TABLE_FORMATS), default="csv")


class PrimaryKeyPagination(CursorPagination):
    ordering = "id"
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = 1000

    def decode_cursor(self, request: Request) -> Cursor | None:
        """Reject a cursor whose position is not a valid primary key, which the database would fail to compare."""
        cursor = super().decode_cursor(request)
        if cursor and cursor.position is not None and parse_whole_number(str(cursor.position)) is None:
            raise NotFound(self.invalid_cursor_message)
        return cursor


class DepthCheckingJSONParser(JSONParser):
    """Reports JSON that exceeds the recursion limit as a client error."""

    def parse(self, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().parse(*args, **kwargs)
        except RecursionError:
            raise ParseError("The JSON is nested too deeply.") from None


class FirstRendererNegotiation(DefaultContentNegotiation):
    """Ignores the Accept header, so that a client that requests a download as text/csv does not get a 406."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: str | None = None) -> Any:
        return renderers[0], renderers[0].media_type


def handle_api_exception(exception: Exception, context: dict[str, Any]) -> Response | None:
    """Extend REST framework's exception handler to UserError and to Django's request size limits."""
    from rest_framework.views import exception_handler  # Importing that module imports this one, through the settings.

    if isinstance(exception, UserError):
        return Response({"detail": str(exception)}, status=exception.status_code)
    if isinstance(exception, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent):
        message = "The request is too large, or has too many parts."
        return Response({"detail": message}, status=HTTPStatus.CONTENT_TOO_LARGE)
    return exception_handler(exception, context)
