"""Atomic file creation that leaves no partial file behind, even if the process is killed."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import lock_descriptor


@contextmanager
def create_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Yield a file that only its owner can read. It has no name until the block ends, and then replaces `path`."""
    partial_path = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with tempfile.TemporaryFile(dir=path.parent) as file:
            yield file
            _link_or_copy(file, partial_path)
            partial_path.replace(path)
    finally:
        partial_path.unlink(missing_ok=True)


def delete_partial_files(directory: Path, signature: bytes) -> None:
    """Delete the partial files that start with `signature` and that no running process has locked."""
    for partial_path in directory.glob(".*.partial"):
        with suppress(OSError):  # It belongs to another user, or has just been renamed.
            if partial_path.is_file() and _is_abandoned(partial_path, signature):
                partial_path.unlink()


def _is_abandoned(path: Path, signature: bytes) -> bool:
    with path.open("r+b") as file:
        return file.read(len(signature)) == signature and lock_descriptor(file.fileno(), blocking=False)


def _link_or_copy(file: IO[bytes], path: Path) -> None:
    """Give the unnamed `file` the name `path`. Only Linux can link one (O_TMPFILE), and not on every file system."""
    _sync_to_disk(file)
    try:
        lock_descriptor(file.fileno())
        os.link(f"/proc/self/fd/{file.fileno()}", path, follow_symlinks=True)
    except OSError:
        path.touch(mode=0o600, exist_ok=False)
        with path.open("wb") as copy:
            with suppress(OSError):  # Where locks are unsupported, `_is_abandoned` cannot take one either.
                lock_descriptor(copy.fileno())
            file.seek(0)
            shutil.copyfileobj(file, copy)
            _sync_to_disk(copy)


def _sync_to_disk(file: IO[bytes]) -> None:
    file.flush()
    os.fsync(file.fileno())
