"""Child processes of `serve`, which are restarted if they exit or hang, and which stop when it does.

A child writes heartbeats to its standard output, and stops when its standard input closes.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from subprocess import PIPE
from typing import IO

from django.conf import settings

HEARTBEAT_SECONDS = 0.5
STOP_TIMEOUT_SECONDS = 5


@contextmanager
def supervise_command(*arguments: str, pass_fds: Sequence[int] = ()) -> Iterator[None]:
    """Keep `chartreview *arguments` running during the block. That command must call `connect_to_supervisor`."""
    command = [sys.executable, "-P", "-m", "chartreview", *arguments]
    stop_event = threading.Event()

    def restart_until_stopped() -> None:
        while not stop_event.is_set():
            _run_child(command, pass_fds, stop_event)

    thread = threading.Thread(target=restart_until_stopped)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def connect_to_supervisor() -> None:
    """In a child process, start sending heartbeats and watching for the supervisor's exit."""
    threading.Thread(target=_send_heartbeats, daemon=True).start()
    threading.Thread(target=_terminate_on_end_of_input, daemon=True).start()


def _run_child(command: list[str], pass_fds: Sequence[int], stop_event: threading.Event) -> None:
    """Run `command` until it exits, its heartbeats stop, or `stop_event` is set."""
    # Its own process group keeps Ctrl-C from reaching it twice. In its own session, Linux would ignore its niceness.
    with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, pass_fds=pass_fds, process_group=0) as child:
        assert child.stdin
        assert child.stdout
        seconds_since_heartbeat = 0

        def read_heartbeats(pipe: IO[bytes]) -> None:
            nonlocal seconds_since_heartbeat
            for _ in pipe:
                seconds_since_heartbeat = 0

        reader = threading.Thread(target=read_heartbeats, args=[child.stdout])
        reader.start()
        # A worker that hangs may hold SQLite's write lock, which only killing it releases.
        timeout_seconds = 2 * settings.JOB_LEASE_SECONDS
        while not stop_event.wait(1) and child.poll() is None and seconds_since_heartbeat < timeout_seconds:
            seconds_since_heartbeat += 1
        child.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            child.wait(STOP_TIMEOUT_SECONDS)
        child.kill()
        reader.join()


def _send_heartbeats() -> None:
    with suppress(BrokenPipeError):
        while os.write(1, b"\n"):
            time.sleep(HEARTBEAT_SECONDS)


def _terminate_on_end_of_input() -> None:
    os.read(sys.stdin.fileno(), 1)  # The pipe closes however the supervisor exits, SIGKILL included.
    signal.raise_signal(signal.SIGTERM)
