"""The container format of a backup: a signature, Zstandard-compressed JSON lines, and a SHA-256 of both.

The signature and the checksum are skippable Zstandard frames, so `zstd -dc` prints the lines of any backup.
"""

import hashlib
import json
import os
import struct
from collections.abc import Iterable, Iterator
from compression import zstd
from pathlib import Path
from typing import IO, Any

from chartreview.backups.atomic_files import create_atomically, delete_partial_files
from chartreview.lib.exceptions import UserError

READ_BLOCK_BYTES = 2**20
SKIPPABLE_FRAME_MAGIC = 0x184D2A50


def _build_skippable_frame(content: bytes) -> bytes:
    return struct.pack("<II", SKIPPABLE_FRAME_MAGIC, len(content)) + content


SIGNATURE = _build_skippable_frame(b"ChartReview backup")
CHECKSUM_FRAME_BYTES = len(_build_skippable_frame(hashlib.sha256().digest()))


def write_records(path: Path, records: Iterable[Any]) -> None:
    """Write `records` to `path` atomically, as a file that only its owner can read."""
    delete_partial_files(path.parent, SIGNATURE)
    with create_atomically(path) as file:
        digest = hashlib.sha256()
        for block in _encode_records(records):
            digest.update(block)
            file.write(block)
        file.write(_build_skippable_frame(digest.digest()))


def read_records(path: Path) -> Iterator[Any]:
    """Yield the records at `path`, after verifying the checksum of the whole file."""
    if not is_backup(path):
        raise UserError(f"{path} is not a ChartReview backup.")
    with path.open("rb") as file:
        if not _has_valid_checksum(file):
            raise UserError(f"{path} is damaged or cut short: its checksum does not match. Nothing was restored.")
        file.seek(0)
        with zstd.open(file, "rt", encoding="utf-8", newline="\n") as lines:
            yield from map(json.loads, lines)


def read_checksum(path: Path) -> str:
    """Return the stored SHA-256 in hexadecimal, without verifying it."""
    with path.open("rb") as file:
        file.seek(-hashlib.sha256().digest_size, os.SEEK_END)
        return file.read().hex()


def is_backup(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def _encode_records(records: Iterable[Any]) -> Iterator[bytes]:
    compressor = zstd.ZstdCompressor()
    yield SIGNATURE
    for record in records:
        yield compressor.compress(json.dumps(record, separators=(",", ":")).encode() + b"\n")
    yield compressor.flush()


def _has_valid_checksum(file: IO[bytes]) -> bool:
    digest = hashlib.sha256()
    content_size = os.fstat(file.fileno()).st_size - CHECKSUM_FRAME_BYTES
    for offset in range(0, content_size, READ_BLOCK_BYTES):
        digest.update(file.read(min(READ_BLOCK_BYTES, content_size - offset)))
    return file.read() == _build_skippable_frame(digest.digest())
