"""Helper threads that run during part of a job."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from django.db import connections


@contextmanager
def run_background_thread(target: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run `target(stop_event)` on a thread during the block. It must return once the event is set."""
    stop_event = threading.Event()
    thread = threading.Thread(target=target, args=[stop_event], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()


def store_batches_in_background[Batch](batches: Iterable[Batch], store: Callable[[Batch], None]) -> None:
    """Call `store` for each batch in order on another thread, so that it overlaps with producing the next batch."""
    with ThreadPoolExecutor(max_workers=1) as executor:
        pending_store: Future[None] | None = None
        try:
            for batch in batches:
                if pending_store:
                    pending_store.result()
                pending_store = executor.submit(store, batch)
        finally:
            executor.submit(connections.close_all)
            if pending_store:
                pending_store.result()  # Its error concerns an earlier batch, so it takes precedence over the reader's.
