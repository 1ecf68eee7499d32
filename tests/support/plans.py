"""Checks SQLite's query plans. It keeps no statistics, so it plans for a few rows as it would for millions."""

import re
from contextlib import contextmanager

from django.db import connection


@contextmanager
def assert_index_lookup(table, column):
    """Fail if a query in the block filters `table` by `column` without an index lookup on that column."""
    queries = []

    def record_query(execute, sql, parameters, *arguments):
        if re.search(rf' WHERE .*"{table}"\."{column}" (IN \(|= %s)', sql):
            queries.append((sql, parameters))
        return execute(sql, parameters, *arguments)

    with connection.execute_wrapper(record_query):
        yield
    assert queries
    if connection.vendor == "sqlite":  # PostgreSQL plans by the size of a table
        for sql, parameters in queries:
            with connection.cursor() as cursor:
                steps = [step for *_, step in cursor.execute(f"EXPLAIN QUERY PLAN {sql}", parameters)]
            assert all(f"{column}=?" in step for step in steps if f" {table} " in step), steps
