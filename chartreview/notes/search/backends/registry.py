"""Choosing the search backend for the database in use."""

from django.db import connection

from chartreview.notes.search.backends import postgresql, sqlite
from chartreview.notes.search.backends.base import SearchBackend


def get_search_backend() -> SearchBackend:
    return sqlite if connection.vendor == "sqlite" else postgresql
