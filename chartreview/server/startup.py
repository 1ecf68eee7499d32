"""Start-up of the web server, together with a worker and additional web processes."""

import signal
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection

from chartreview.lib.db.migrator import apply_pending_migrations
from chartreview.lib.gc_tuning import freeze_imported_objects
from chartreview.server import tls
from chartreview.server.listener import open_listener
from chartreview.server.supervisor import supervise_command

KEEP_ALIVE_SECONDS = 120
SHUTDOWN_TIMEOUT_SECONDS = 5
MAX_HEADER_BYTES = 2**18
THREAD_SWITCH_SECONDS = 0.001


def run_server(
    *,
    host: str,
    port: int,
    get_banner: Callable[[], str],
    with_worker: bool = True,
    on_listening: Callable[[], None] = lambda: None,
) -> None:
    """Serve until SIGINT or SIGTERM, and then stop the child processes.

    `on_listening` is called as soon as the port is open. `get_banner` is called after migrating, and its result is
    printed.
    """
    if settings.TLS_CERTIFICATE or settings.TLS_KEY:
        tls.validate_certificate()
    with open_listener(host, port) as listener:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        on_listening()
        with ExitStack() as children, suppress(KeyboardInterrupt):
            if with_worker:
                children.enter_context(supervise_command("worker", "--supervised"))
            apply_pending_migrations()  # while the worker imports its modules
            descriptor = listener.fileno()
            for _ in range(settings.WEB_PROCESSES - 1):
                children.enter_context(supervise_command("serve", f"--socket={descriptor}", pass_fds=[descriptor]))
            print(f"{get_banner()}\nCtrl-C stops it.", file=sys.stderr)
            connection.close()
            serve_requests(listener)


def serve_requests(listener: socket.socket) -> None:
    """Run uvicorn on `listener`, which several processes may share."""
    with freeze_imported_objects():
        # These are imported here because `chartreview --help` loads this module, and a worker need not wait for them.
        import uvicorn

        from chartreview.server.gateway import WSGIGateway

        application = get_wsgi_application()
        import_module(settings.ROOT_URLCONF)  # Otherwise the first request would wait for every view to be imported.
    # A thread that holds a study's lock needs the GIL after each query, and by default would wait 5 ms for it.
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    config = uvicorn.Config(
        WSGIGateway(application, thread_count=settings.WEB_THREADS, max_upload_bytes=settings.MAX_UPLOAD_BYTES),
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,  # The application reads X-Forwarded-* itself, and only if BEHIND_TLS_PROXY is set.
        h11_max_incomplete_event_size=MAX_HEADER_BYTES,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        **tls.get_uvicorn_options(),
    )
    uvicorn.Server(config).run([listener])
