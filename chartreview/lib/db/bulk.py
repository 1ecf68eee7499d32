"""Bulk inserts and deletes that build no model instances."""

import json
from collections.abc import Iterable, Sequence
from itertools import batched, chain
from operator import length_hint
from typing import Any

from django.db import connection, models

from chartreview.lib.db.expressions import ValueList

ROWS_PER_INSERT = 500
ROWS_PER_DELETE = 10_000
MAX_JSON_ROW_LENGTH = 1000
"""The row length in characters above which sending rows to PostgreSQL as JSON costs more than it saves."""


def insert_rows(
    model: type[models.Model],
    columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    *,
    unique_columns: Sequence[str] = (),
    preserved_columns: Sequence[str] = (),
) -> None:
    """Insert `rows` into the table of `model`, several times faster than `bulk_create`.

    Values go to the database driver unconverted. With `unique_columns`, which must form a unique key, this is an
    upsert: a stored row with the same key takes the new values, except in `preserved_columns`.
    """
    insert_clause = f"INSERT INTO {_quote_name(model._meta.db_table)} ({_quote_names(columns)})"
    conflict_clause = _build_conflict_clause(columns, unique_columns, preserved_columns)
    with connection.cursor() as cursor:
        for batch in batched(rows, ROWS_PER_INSERT):
            row_length = sum(map(length_hint, batch[0]))
            if connection.vendor == "postgresql" and row_length < MAX_JSON_ROW_LENGTH:
                source_clause, parameters = _build_json_select(_list_cast_types(model, columns), batch)
            else:
                source_clause, parameters = _build_values_clause(batch)
            cursor.execute(f"{insert_clause} {source_clause} {conflict_clause}", parameters)


def delete_rows(rows: models.QuerySet[Any]) -> None:
    """Delete `rows` with one statement. Unlike `QuerySet.delete`, it does not load them or look for dependent rows."""
    subquery, parameters = rows.order_by().values("pk").query.sql_with_params()
    table = _quote_name(rows.model._meta.db_table)
    primary_key = _quote_name(rows.model._meta.pk.column)
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {table} WHERE {primary_key} IN ({subquery})", parameters)


def delete_with_dependants(rows: models.QuerySet[Any]) -> None:
    """Delete `rows` and apply CASCADE and SET_NULL to the rows that refer to them, with one statement per relation.

    It sends no signals. A remaining reference of any other kind makes the database reject the transaction.
    """
    primary_keys = list(rows.values_list("pk", flat=True))
    for batch in batched(primary_keys, ROWS_PER_DELETE):
        _delete_recursively(rows.model._base_manager.filter(pk__in=ValueList(batch)))


def _delete_recursively(rows: models.QuerySet[Any]) -> None:
    for relation in rows.model._meta.get_fields(include_hidden=True):
        if not isinstance(relation, models.ManyToOneRel):  # OneToOneRel is a subclass
            continue
        foreign_key = relation.field
        dependants = foreign_key.model._base_manager.filter(**{f"{foreign_key.name}__in": rows.values("pk")})
        if relation.on_delete is models.CASCADE:
            _delete_recursively(dependants)
        elif relation.on_delete is models.SET_NULL:
            dependants.update(**{foreign_key.name: None})
    delete_rows(rows)


def _build_conflict_clause(
    columns: Sequence[str], unique_columns: Sequence[str], preserved_columns: Sequence[str]
) -> str:
    if not unique_columns:
        return ""
    unchanged_columns = {*unique_columns, *preserved_columns}
    updated_columns = [_quote_name(column) for column in columns if column not in unchanged_columns]
    assignments = ", ".join(f"{column} = excluded.{column}" for column in updated_columns)
    return f"ON CONFLICT ({_quote_names(unique_columns)}) DO UPDATE SET {assignments}"


def _build_values_clause(rows: Sequence[Sequence[Any]]) -> tuple[str, list[Any]]:
    row_placeholders = ", ".join(["%s"] * len(rows[0]))
    placeholders = ", ".join([f"({row_placeholders})"] * len(rows))
    return f"VALUES {placeholders}", list(chain.from_iterable(rows))


def _build_json_select(cast_types: list[str], rows: Sequence[Sequence[Any]]) -> tuple[str, list[Any]]:
    """Return a SELECT that unpacks `rows` from one JSON parameter.

    PostgreSQL plans each value of a VALUES clause separately, which takes twice as long as storing it.
    """
    casts = ", ".join(f"(cells ->> {index})::{cast_type}" for index, cast_type in enumerate(cast_types))
    document = json.dumps(rows, ensure_ascii=False, default=_format_postgresql_literal)
    return f"SELECT {casts} FROM jsonb_array_elements(%s) AS cells", [document]


def _list_cast_types(model: type[models.Model], columns: Sequence[str]) -> list[str]:
    """Return the SQL types of `columns` without lengths, since a cast would truncate a value that must be rejected."""
    types_by_column = {field.column: str(field.db_type(connection)) for field in model._meta.local_fields}
    return [types_by_column[column].partition("(")[0] for column in columns]


def _format_postgresql_literal(value: object) -> str:
    return f"\\x{value.hex()}" if isinstance(value, bytes | memoryview) else str(value)


def _quote_name(name: str) -> str:
    return connection.ops.quote_name(name)


def _quote_names(names: Iterable[str]) -> str:
    return ", ".join(map(_quote_name, names))
