"""Query expressions that work on both SQLite and PostgreSQL."""

import json
from collections.abc import Collection
from typing import Any

from django.db.models import Expression, Field, Func, Value


class ValueList(Func):
    """The right-hand side of an `in` lookup, sent as one JSON parameter so that its length has no limit.

    `sql_type` is the PostgreSQL type of the values. In a `compiled_query`, `values` is a placeholder expression.
    """

    def __init__(self, values: Collection[int] | Collection[str], sql_type: str = "bigint") -> None:
        parameter = values if isinstance(values, Expression) else Value(encode_value_list(values))
        super().__init__(parameter, output_field=Field(), sql_type=sql_type)

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template="(SELECT value FROM json_each(%(expressions)s))")

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        template = "(SELECT value::%(sql_type)s FROM json_array_elements_text(%(expressions)s))"
        return self.as_sql(compiler, connection, template=template)


class Unindexed(Func):
    """A column whose index SQLite must not use.

    SQLite plans without statistics. Of two indexed columns in a filter, it may choose the one that matches thousands
    of rows. A unary plus excludes a column from that choice.
    """

    template = "%(expressions)s"

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> Any:
        return self.as_sql(compiler, connection, template="+%(expressions)s")


def encode_value_list(values: Collection[Any]) -> str:
    """Return the query parameter that a `ValueList` of `values` sends."""
    return json.dumps(list(values), ensure_ascii=False)
