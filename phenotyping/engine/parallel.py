"""A thread pool for coarse tasks, since PyTorch's intra-op threads gain little on the engine's small operations."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import torch

MAX_THREADS = 4  # More would mostly wait for the GIL, while each held its own lookup tables in memory.


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply `function` to `items` in the thread pool and return the results in order.

    `function` must not call `map_in_threads`, which could deadlock. It must not report progress either, because
    progress callbacks belong on the calling thread.
    """
    if len(items) <= 1:
        return [function(item) for item in items]
    return list(_get_pool(torch.get_num_threads()).map(function, items))


def get_thread_count() -> int:
    return min(torch.get_num_threads(), MAX_THREADS)


@cache
def _get_pool(core_count: int) -> ThreadPoolExecutor:
    """Return one pool per `core_count`, because a worker's share of the cores changes as other jobs start and end."""
    thread_count = min(core_count, MAX_THREADS)
    return ThreadPoolExecutor(
        thread_count, "engine", initializer=torch.set_num_threads, initargs=(core_count // thread_count,)
    )
