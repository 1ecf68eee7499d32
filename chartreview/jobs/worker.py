"""The Celery worker process, with a thread that records its heartbeat and runs the reconciler."""

import os
import sys
import threading
import warnings
from typing import Any

from celery import signals
from celery.exceptions import SecurityWarning
from django.conf import settings
from django.db.models.functions import Now

from chartreview.celery import app
from chartreview.jobs.identity import MACHINE_ID, PROCESS_NAME
from chartreview.jobs.models import Worker
from chartreview.jobs.recovery import run_reconciler
from chartreview.jobs.runner import shutting_down
from chartreview.lib.db.migrator import apply_pending_migrations

# At most one thread runs a long-running job, which leaves the others for imports and short jobs.
THREAD_COUNT = 6
CELERY_ARGUMENTS = [
    "--quiet",
    "worker",
    "--pool=threads",  # torch hangs in a forked child, and it releases the GIL.
    f"--concurrency={THREAD_COUNT}",
    f"--hostname={PROCESS_NAME}",
    "--without-mingle",
    "--without-gossip",
    "--without-heartbeat",
]


def run_worker() -> None:
    """Run jobs until SIGINT or SIGTERM. Jobs that are then in progress are requeued."""
    reconciler_thread = threading.Thread(target=run_reconciler, args=[shutting_down, _record_heartbeat], daemon=True)

    def start_reconciler(**_: Any) -> None:
        _lower_process_priority()
        reconciler_thread.start()

    def stop_jobs(**_: Any) -> None:
        shutting_down.set()

    def keep_django_logging(**_: Any) -> None:
        """Do nothing. Celery does not configure logging if `setup_logging` has a receiver."""

    app.connection_for_read().get_transport_cls()  # This import is slow, so it overlaps with migration by `serve`.
    apply_pending_migrations()
    os.environ["CELERY_SKIP_CHECKS"] = "true"  # Django's system checks would import every view.
    warnings.filterwarnings("ignore", category=SecurityWarning)  # It concerns pickled messages, which are not accepted.
    signals.worker_ready.connect(start_reconciler)
    signals.worker_shutting_down.connect(stop_jobs)
    signals.setup_logging.connect(keep_django_logging)
    try:
        app.worker_main(CELERY_ARGUMENTS)
    finally:
        shutting_down.set()
        if reconciler_thread.is_alive():
            reconciler_thread.join()
        Worker.objects.filter(name=PROCESS_NAME).delete()


def _lower_process_priority() -> None:
    """Give the web server and the database priority. Job threads start later, and inherit the niceness."""
    if sys.platform != "win32":
        os.nice(settings.WORKER_NICENESS)


def _record_heartbeat() -> None:
    if not Worker.objects.filter(name=PROCESS_NAME).update(seen_at=Now(), machine=MACHINE_ID):
        Worker.objects.create(name=PROCESS_NAME, machine=MACHINE_ID, seen_at=Now())
