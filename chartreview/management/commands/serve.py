"""The `serve` command."""

import argparse
import socket
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from chartreview.lib.commands import ChartReviewCommand
from chartreview.server.listener import list_public_hostnames
from chartreview.server.startup import run_server, serve_requests
from chartreview.server.supervisor import connect_to_supervisor
from chartreview.studies.accounts.actions import get_setup_code, needs_first_admin


class Command(ChartReviewCommand):
    help = "Run the web server and a worker together."
    migrates_first = False  # `run_server` migrates while the worker starts.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        parser.add_argument("--no-worker", action="store_true", help="when workers run elsewhere")
        # `run_server` passes its listening socket to each additional web process.
        parser.add_argument("--socket", type=int, dest="socket_descriptor", help=argparse.SUPPRESS)

    def handle(self, host: str, port: int, no_worker: bool, socket_descriptor: int | None, **_: Any) -> None:
        if socket_descriptor is None:
            run_server(host=host, port=port, get_banner=lambda: _build_banner(host, port), with_worker=not no_worker)
        else:
            connect_to_supervisor()
            serve_requests(socket.socket(fileno=socket_descriptor))


def _build_banner(host: str, port: int) -> str:
    url = _get_public_url(host, port)
    lines = [f"ChartReview is at {url}"]
    if settings.HTTPS and not list_public_hostnames():
        lines.append("It answers to no other name until CHARTREVIEW_HOSTS gives one.")
    if needs_first_admin():
        lines.append(f"Create the first admin at {url}setup/?code={get_setup_code()}")
    return "\n".join(lines)


def _get_public_url(host: str, port: int) -> str:
    """Return the URL that users open, which behind a proxy is the proxy's."""
    if not settings.HTTPS:
        return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
    hostnames = list_public_hostnames() or ["localhost"]
    return f"https://{hostnames[0]}/" if settings.BEHIND_TLS_PROXY else f"https://{hostnames[0]}:{port}/"
