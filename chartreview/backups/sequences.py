"""The auto-increment sequences of primary keys.

A sequence can be ahead of every stored row, and the audit trail still refers to the keys of erased charts. A backup
therefore stores each sequence, so that those keys are never reused.
"""

from django.db import connection, models

from chartreview.backups.tables import ModelClass

SEQUENCE_NAME_SQL = "pg_get_serial_sequence(quote_ident(%s), %s)"


def get_sequence_value(model: ModelClass) -> int | None:
    """Return the last primary key that was generated for `model`, or None if there is none."""
    if not isinstance(model._meta.pk, models.AutoField):
        return None
    table_name = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT max(seq) FROM sqlite_sequence WHERE name = %s", [table_name])
        else:
            sql = f"SELECT pg_sequence_last_value({SEQUENCE_NAME_SQL}::regclass)"
            cursor.execute(sql, [table_name, model._meta.pk.column])
        [value] = cursor.fetchone()
    return int(value) if value else None


def set_sequence_value(model: ModelClass, value: int) -> None:
    table_name = model._meta.db_table
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table_name])
            cursor.execute("INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table_name, value])
        else:
            cursor.execute(f"SELECT setval({SEQUENCE_NAME_SQL}, %s)", [table_name, model._meta.pk.column, value])
