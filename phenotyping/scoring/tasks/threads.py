"""Division of a host's CPUs among its workers, so that together they start no more threads than it has cores."""

from functools import cache

import torch
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from chartreview.jobs.subtasks import count_workers_sharing_cpus

MAX_THREAD_COUNT = torch.get_num_threads()  # Respects CPU affinity and OMP_NUM_THREADS.

_get_threadpool_controller = cache(ThreadpoolController)


def limit_thread_count() -> None:
    """Set the thread count of torch and BLAS. Call it before each fit or batch, since other jobs start and end."""
    thread_count = max(1, MAX_THREAD_COUNT // count_workers_sharing_cpus())
    if thread_count != torch.get_num_threads():
        torch.set_num_threads(thread_count)
        _get_threadpool_controller().limit(limits=thread_count, user_api="blas")
