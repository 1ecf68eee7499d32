"""Reads everything that the database stores, to check an erasure."""

from pathlib import Path

from django.apps import apps
from django.db import connection


def read_stored_bytes():
    """Return every row in lower case, with SQLite's files or PostgreSQL's column statistics."""
    rows = [row for model in apps.get_models() for row in model.objects.values_list()]
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        rows.append([path.read_bytes() for path in database.parent.glob(f"{database.name}*")])
    else:
        with connection.cursor() as cursor:
            cursor.execute("SELECT stats::text FROM pg_stats AS stats WHERE schemaname = current_schema()")
            rows += cursor.fetchall()
    cells = (cell for row in rows for cell in row)
    return b"".join(
        bytes(cell) if isinstance(cell, bytes | memoryview) else str(cell).encode() for cell in cells
    ).lower()
