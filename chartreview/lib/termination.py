"""Signal handling that lets a command clean up when it is terminated or its terminal closes."""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from types import FrameType

TERMINATION_SIGNALS = [signal.SIGTERM] if sys.platform == "win32" else [signal.SIGTERM, signal.SIGHUP]


@contextmanager
def exit_on_termination() -> Iterator[None]:
    """Raise SystemExit on SIGTERM and SIGHUP, so that `finally` blocks run.

    Only default handlers are replaced, so a signal that nohup ignores stays ignored.
    """
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for signal_number in TERMINATION_SIGNALS:
                if signal.getsignal(signal_number) == signal.SIG_DFL:
                    signal.signal(signal_number, _raise_system_exit)
                    stack.callback(signal.signal, signal_number, signal.SIG_DFL)
        yield


def _raise_system_exit(signal_number: int, frame: FrameType | None) -> None:
    raise SystemExit(128 + signal_number)  # the exit status that a shell reports for this signal
