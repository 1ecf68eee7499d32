"""Session settings and planner statistics for PostgreSQL. On SQLite these functions do nothing."""

from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model


def configure_session(connection: BaseDatabaseWrapper, **_: object) -> None:
    """Disable JIT compilation and, behind a pooler, server-side cursors. This receives `connection_created`."""
    if connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        # The planner costs an EXISTS as if it ran for every row, and then spends a second compiling a query of 5 ms.
        # This is a statement because PgBouncer rejects the setting as a startup parameter.
        if "options" not in connection.settings_dict["OPTIONS"]:
            cursor.execute("SET jit = off")
        cursor.execute("SELECT pg_backend_pid()")
        [backend_pid] = cursor.fetchone()
    # A pooler reports a process ID of its own at startup. Behind one, a cursor would not outlive its transaction.
    if backend_pid != connection.connection.info.backend_pid:
        connection.settings_dict["DISABLE_SERVER_SIDE_CURSORS"] = True


def update_planner_statistics(*models: type[Model]) -> None:
    """Analyze the tables of `models` after a bulk write.

    Autovacuum takes a minute or more to do so, and until then stale row counts can cause full table scans.
    """
    if connection.vendor != "postgresql":
        return
    table_names = ", ".join(connection.ops.quote_name(model._meta.db_table) for model in models)
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE (SKIP_LOCKED) {table_names}")
