"""Transactions that release their locks if the process hangs, since a held study lock blocks every rater."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress

from django.conf import settings
from django.db import connection, transaction

from chartreview.jobs.threads import run_background_thread


@contextmanager
def atomic_with_idle_timeout() -> Iterator[None]:
    """Open an atomic block that PostgreSQL aborts if this process is unresponsive for a whole lease.

    The block may take any time while the process is responsive. On SQLite, the supervisor kills a hung process instead.
    """
    needs_timeout = connection.vendor == "postgresql" and not connection.in_atomic_block
    with transaction.atomic(), _enforce_idle_timeout() if needs_timeout else nullcontext():
        yield


@contextmanager
def _enforce_idle_timeout() -> Iterator[None]:
    """Set an idle timeout on the open transaction, and keep resetting it from a background thread."""
    timeout_seconds = settings.JOB_LEASE_SECONDS
    # Django's connection belongs to one thread, but threads may share the driver's.
    driver_connection = connection.connection
    driver_error = connection.Database.Error  # type: ignore[attr-defined]

    def send_keepalive_queries(stop_event: threading.Event) -> None:
        while not stop_event.wait(timeout_seconds / 4):
            with suppress(driver_error), driver_connection.cursor() as cursor:
                cursor.execute("SELECT 1")

    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL idle_in_transaction_session_timeout = %s", [round(1000 * timeout_seconds)])
    with run_background_thread(send_keepalive_queries):
        yield
