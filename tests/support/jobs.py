"""Interrupting jobs in process."""

from chartreview.jobs import command_locks


def simulate_command_kill():
    """Release this process's command lock, as SIGKILL would. Jobs queued afterwards belong to a new command."""
    _, lock = command_locks.acquire_command_lock()
    lock.release()
    command_locks.acquire_command_lock.cache_clear()
