"""Garbage collector settings that shorten start-up, migrations and large pages."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# With the default threshold, a page that reads many rows spends a third of its time in repeated collections.
YOUNG_GENERATION_THRESHOLD = 50_000


@contextmanager
def pause_garbage_collection() -> Iterator[None]:
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@contextmanager
def freeze_imported_objects() -> Iterator[None]:
    """Wrap a block of imports, and afterwards exclude every existing object from garbage collection.

    Imported objects live as long as the process, so collections that visit them, even the one at exit, are wasted.
    """
    with pause_garbage_collection():
        try:
            yield
        finally:
            gc.freeze()
            gc.set_threshold(YOUNG_GENERATION_THRESHOLD)
