"""File locks that show at once, without waiting for a lease to expire, that a command's process has exited.

A process that owns jobs holds a file lock named after its command ID. The operating system releases the lock however
the process exits, SIGKILL included. Processes with another data directory cannot see the lock, and rely on the lease.
"""

import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from django.conf import settings
from filelock import BaseFileLock, FileLock, Timeout

_LOCK_PREFIX = "command-"


def get_command_id() -> uuid.UUID:
    """Return the ID that marks this process's jobs. The first call acquires the lock."""
    command_id, _ = acquire_command_lock()
    return command_id


@cache
def acquire_command_lock() -> tuple[uuid.UUID, BaseFileLock]:
    """Create and lock this process's lock file. The cache keeps the lock held until the process exits."""
    command_id = uuid.uuid4()
    lock = FileLock(_get_lock_path(str(command_id)), thread_local=False)
    lock.acquire()
    return command_id, lock


def has_lock_file(command_id: uuid.UUID) -> bool:
    return _get_lock_path(str(command_id)).exists()


def reap_exited_commands() -> Iterator[uuid.UUID]:
    """Yield the ID of each command whose lock is free, and delete its lock file once the caller has handled it."""
    pattern = _get_lock_path("*")
    for path in list(pattern.parent.glob(pattern.name)):
        try:
            with FileLock(path, blocking=False):
                pass
        except Timeout:
            continue
        yield uuid.UUID(path.stem.removeprefix(_LOCK_PREFIX))
        with suppress(OSError):  # Another process has deleted it or, on Windows, is testing it.
            path.unlink()


def _get_lock_path(command_id: str) -> Path:
    return Path(settings.HOME, "tmp", f"{_LOCK_PREFIX}{command_id}.lock")
