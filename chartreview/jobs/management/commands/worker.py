"""The `worker` command."""

import argparse
from typing import Any

from django.core.management.base import CommandParser

from chartreview.lib.commands import ChartReviewCommand
from chartreview.server.supervisor import connect_to_supervisor


class Command(ChartReviewCommand):
    help = "Run a Celery worker alone, for a further machine."
    migrates_first = False  # `run_worker` migrates after its slow imports.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--supervised", action="store_true", help=argparse.SUPPRESS)

    def handle(self, supervised: bool, **_: Any) -> None:
        from chartreview.jobs.worker import run_worker  # `chartreview --help` loads this module, and needs no Celery.

        if supervised:
            connect_to_supervisor()
        else:
            self.stderr.write("The worker is starting. Ctrl-C stops it.")
        run_worker()
