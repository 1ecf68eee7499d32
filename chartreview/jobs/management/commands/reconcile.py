"""The `reconcile` command."""

import signal
import threading
from typing import Any

from chartreview.jobs.recovery import run_reconciler
from chartreview.lib.commands import ChartReviewCommand


class Command(ChartReviewCommand):
    help = "Keep requeuing the jobs of dead workers, and resending lost messages."

    def handle(self, **_: Any) -> None:
        stop_event = threading.Event()
        signal.signal(signal.SIGTERM, lambda *_: stop_event.set())
        self.stderr.write("The reconciler is running. Ctrl-C stops it.")
        run_reconciler(stop_event)
