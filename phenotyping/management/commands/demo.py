"""The `demo` command."""

from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from chartreview.lib.commands import ChartReviewCommand
from chartreview.lib.exceptions import UserError
from chartreview.server.startup import run_server


class Command(ChartReviewCommand):
    help = "Serve a synthetic study from a throwaway data folder."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)

    def handle(self, port: int, **_: Any) -> None:
        from phenotyping.demo.actions import create_demo_study  # Slow to import, and `--help` does not need it.

        if not settings.DEMO:
            raise UserError("Start the demo with “chartreview demo”, which gives it a folder of its own.")
        run_server(
            host="127.0.0.1",
            port=port,
            get_banner=lambda: f"The demo is at http://127.0.0.1:{port}/",
            on_listening=create_demo_study,
        )
