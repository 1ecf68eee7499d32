"""Queries whose SQL is compiled once per process, for authentication and rating only.

The ORM takes several times longer to build and compile a small query than the database takes to run it. That matters
only for the queries of every request and of every submitted rating. This module depends on Django's private
`SQLCompiler` API, so check it at each Django upgrade, and write plain querysets everywhere else.
"""

from collections.abc import Callable, Collection
from copy import copy
from datetime import datetime
from functools import cache, wraps
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Expression, Field, Model, QuerySet

from chartreview.lib.db.expressions import encode_value_list


def compiled_query[**P, T](build_queryset: Callable[P, QuerySet[Any, T]]) -> Callable[P, list[T]]:
    """Turn a function that returns a queryset into one that returns its rows, from cached SQL.

    Positional arguments become query parameters. `build_queryset` receives placeholders for them, so it must not
    branch on them. None raises TypeError, because the cached SQL has `= %s` where the ORM would write `IS NULL`.

    Keyword arguments are passed unchanged, and each combination is compiled separately. `build_queryset` must not
    read anything else that varies, such as the time.
    """

    @cache
    def compile_query(argument_count: int, /, **options: Any) -> _CompiledQuery[T]:
        placeholders = [_Placeholder(index) for index in range(argument_count)]
        return _CompiledQuery(build_queryset(*placeholders, **options))  # type: ignore[arg-type]

    @wraps(build_queryset)
    def fetch_rows(*arguments: P.args, **options: P.kwargs) -> list[T]:
        if any(argument is None for argument in arguments):
            raise TypeError(f"The positional arguments of {build_queryset.__name__}() must not be None.")
        query = compile_query(len(arguments), **options)  # type: ignore[arg-type]
        return query.fetch_rows(arguments)

    return fetch_rows


class _Placeholder(Expression):
    """Represents the positional argument at `index`, and leaves itself in the compiled parameter list."""

    def __init__(self, index: int) -> None:
        super().__init__(output_field=Field())
        self.index = index
        self.pk = self  # A model instance is sent as its primary key, so both have the same placeholder.

    def as_sql(self, compiler: Any, connection: Any) -> Any:
        return "%s", [self]


class _CompiledQuery[T]:
    """A queryset with its SQL, and the compiler that knows how to convert its result rows."""

    def __init__(self, queryset: QuerySet[Any, T]) -> None:
        self._queryset = queryset
        self._compiler: Any = queryset.query.chain().get_compiler(DEFAULT_DB_ALIAS)
        self._sql, self._parameters = self._compiler.as_sql()

    def fetch_rows(self, arguments: tuple[object, ...]) -> list[T]:
        parameters = [
            _adapt_argument(arguments[parameter.index]) if isinstance(parameter, _Placeholder) else parameter
            for parameter in self._parameters
        ]
        # Threads share this object but not their connections, so only copies are modified.
        compiler = copy(self._compiler)
        compiler.connection = connections[DEFAULT_DB_ALIAS]
        compiler.as_sql = lambda: (self._sql, parameters)
        queryset = self._queryset.all()
        queryset.query.get_compiler = lambda *_, **__: compiler  # type: ignore[method-assign]
        return list(queryset)


def _adapt_argument(value: object) -> object:
    """Return `value` in a form that the database driver accepts."""
    match value:
        case Model():
            return value.pk
        case datetime():
            return connections[DEFAULT_DB_ALIAS].ops.adapt_datetimefield_value(value)
        case Collection() if not isinstance(value, str):
            return encode_value_list(value)
    return value
