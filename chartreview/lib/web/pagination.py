"""Pagination for pages."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest


def get_page_with_count(request: HttpRequest, items: QuerySet[Any, Any], size: int, *, count: int) -> Page[Any]:
    """Return the requested page of `items`, whose `count` is already known.

    This saves the paginator's own COUNT query, which can take as long as the rest of the page.
    """
    paginator = Paginator(items, size)
    paginator.count = count
    return paginator.get_page(request.GET.get("page"))
