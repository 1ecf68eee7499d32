"""Automatic migration that is safe when processes start concurrently or are killed."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from django.conf import settings
from django.core.management import call_command
from django.core.management.commands import migrate
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from chartreview.lib.gc_tuning import pause_garbage_collection

ADVISORY_LOCK_KEY = 0x43485256  # "CHRV" in ASCII
LOCK_RETRY_SECONDS = 0.2


def apply_pending_migrations() -> None:
    if not _has_pending_migrations():
        return
    with hold_migration_lock():
        # Another process may have migrated while this one waited for the lock.
        if _has_pending_migrations():
            _run_migrate_command()


@contextmanager
def hold_migration_lock() -> Iterator[None]:
    """Wait until no other process is migrating or restoring the database, and exclude them during the block."""
    if connection.vendor == "sqlite":
        with FileLock(settings.HOME / "tmp" / "migrate.lock"):
            yield
    else:
        # A pooler may change the session between transactions, so a second connection keeps one transaction open.
        with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as lock_connection:
            lock_connection.set_autocommit(False)
            while not _try_advisory_lock(lock_connection):
                lock_connection.rollback()  # Otherwise waiting processes could exhaust the pool that the holder needs.
                time.sleep(LOCK_RETRY_SECONDS)
            yield


@contextmanager
def make_migrations_crash_safe() -> Iterator[Callable[..., None]]:
    """Yield a MigrationExecutor progress callback that commits each migration together with the record of it.

    Django records a migration that has deferred SQL after its commit. A process killed between the two would leave
    tables that every later attempt fails to create.
    """
    with ExitStack() as open_transaction:

        def begin_or_commit(action: str, migration: Migration | None = None, fake: bool = False) -> None:
            if action == "apply_start" and migration and migration.atomic:
                # SQLite cannot disable constraint checks inside a transaction.
                open_transaction.enter_context(connection.constraint_checks_disabled())
                open_transaction.enter_context(transaction.atomic())
            elif action == "apply_success":
                open_transaction.close()

        yield begin_or_commit


def _has_pending_migrations() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _run_migrate_command() -> None:
    command = migrate.Command()
    # Each migration copies the model classes, and collecting those copies would take much of the time.
    with pause_garbage_collection(), make_migrations_crash_safe() as progress_callback:
        command.migration_progress_callback = progress_callback  # type: ignore[method-assign]
        call_command(command, verbosity=0, skip_checks=True)


def _try_advisory_lock(lock_connection: BaseDatabaseWrapper) -> bool:
    with lock_connection.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [ADVISORY_LOCK_KEY])
        [is_locked] = cursor.fetchone()
    return bool(is_locked)
