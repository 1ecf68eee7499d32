"""Purges the copies of deleted rows that a database keeps outside its tables.

A long reader, such as a backup, can prevent that. A purge therefore never waits for one, since writers would queue
behind it. Its `PendingPurge` row stays, and the reconciler retries until it succeeds.
"""

import logging
import threading
from typing import Any

from django.apps import apps
from django.db import Error, OperationalError, connection, transaction

from chartreview.jobs.models import JobState
from phenotyping.erasure.models import PendingPurge

logger = logging.getLogger(__name__)
LOCK_TIMEOUT_MILLISECONDS = 200
# ANALYZE keeps the previous statistics of a table in which it finds no row.
STALE_STATISTICS_SQL = """
    SELECT stats.tablename, stats.attname, format_type(attribute.atttypid, attribute.atttypmod)
    FROM pg_stats AS stats
    JOIN pg_class AS relation ON relation.oid = to_regclass(quote_ident(stats.tablename))
    JOIN pg_attribute AS attribute ON attribute.attrelid = relation.oid AND attribute.attname = stats.attname
    WHERE stats.schemaname = current_schema() AND stats.tablename = ANY(%s) AND relation.reltuples = 0
        AND attribute.atttypid = ANY('{text,varchar,jsonb,bytea,tsvector}'::regtype[])
"""

_retry_lock = threading.Lock()


def purge_deleted_rows(*, vacuum: bool = False) -> bool:
    """Run the pending purges, and return whether they succeeded. With `vacuum`, PostgreSQL also frees dead rows."""
    purge_ids = list(PendingPurge.objects.values_list("pk", flat=True))
    if not purge_ids:
        return True
    is_purged = _truncate_write_ahead_log() if connection.vendor == "sqlite" else _replace_statistics(vacuum=vacuum)
    if is_purged:
        PendingPurge.objects.filter(pk__in=purge_ids).delete()
    return is_purged


def retry_purge_in_background(**_: Any) -> None:
    """Retry in a thread, because ANALYZE can take longer than the interval of the worker's heartbeat."""
    if PendingPurge.objects.exclude(job__state=JobState.RUNNING).exists() and _retry_lock.acquire(blocking=False):
        threading.Thread(target=_retry_purge, daemon=True).start()


def _retry_purge() -> None:
    try:
        purge_deleted_rows()
    except Error:
        logger.warning("Purging deleted rows failed, and will be tried again.", exc_info=True)
    finally:
        connection.close()
        _retry_lock.release()


def _truncate_write_ahead_log() -> bool:
    """Return whether the log was truncated. `secure_delete` zeroes pages, but the log holds their earlier versions."""
    with connection.cursor() as cursor:
        # A passive checkpoint takes no write lock. If it cannot copy every frame, a reader still needs the old pages.
        is_busy, frame_count, copied_count = cursor.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchone()
        if is_busy or copied_count < frame_count:
            return False
        [busy_timeout] = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {LOCK_TIMEOUT_MILLISECONDS}")
        try:
            is_busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {busy_timeout}")
    return not is_busy


def _replace_statistics(*, vacuum: bool) -> bool:
    """Return whether all of `pg_stats` was replaced. It holds sample values, such as ids, short notes and words."""
    quote = connection.ops.quote_name
    app_prefixes = tuple(f"{config.label}_" for config in apps.get_app_configs())
    tables = [name for name in connection.introspection.table_names() if name.startswith(app_prefixes)]
    with connection.cursor() as cursor:
        command = "VACUUM (ANALYZE, TRUNCATE false)" if vacuum else "ANALYZE"
        cursor.execute(f"{command} {', '.join(map(quote, tables))}")
        cursor.execute(STALE_STATISTICS_SQL, [tables])
        stale_columns = cursor.fetchall()
    return all(_drop_column_statistics(*column) for column in stale_columns)


def _drop_column_statistics(table: str, column: str, column_type: str) -> bool:
    """Drop the statistics of `column`, and return False if its table is locked."""
    # Setting a column's type drops its statistics even if the type is unchanged, and needs no superuser.
    quote = connection.ops.quote_name
    try:
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = %s", [LOCK_TIMEOUT_MILLISECONDS])
            cursor.execute(f"ALTER TABLE {quote(table)} ALTER COLUMN {quote(column)} TYPE {column_type}")
    except OperationalError:
        return False
    return True
