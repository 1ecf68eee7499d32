"""A file of unknown format, with the views of its content that the table formats need."""

import codecs
import io
import tempfile
import zipfile
import zlib
from contextlib import AbstractContextManager
from functools import cached_property
from itertools import islice
from typing import IO

from chartreview.notes.formats.base import raise_user_error_on
from chartreview.notes.formats.decoding import (
    detect_utf16,
    is_gzipped,
    read_byte_blocks,
    read_text_blocks,
    validate_uncompressed_size,
)

HEAD_TEXT_BLOCKS = 8
SIGNATURE_TEXT_BYTES = 2**14
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)


class InputFile:
    """Wraps a seekable `stream` that may be gzipped. Each view is computed on first use."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        self.size = stream.seek(0, io.SEEK_END)

    def get_fraction_read(self) -> float:
        return self.stream.tell() / self.size

    @cached_property
    def head_bytes(self) -> bytes:
        """The first block, decompressed."""
        return next(read_byte_blocks(self.stream), b"")

    @cached_property
    def signature_text(self) -> str:
        """The start of the file, in which ASCII characters are right whatever its encoding. It may be binary."""
        head = self.head_bytes[:SIGNATURE_TEXT_BYTES]
        return head.removeprefix(codecs.BOM_UTF8).decode(detect_utf16(head) or "latin-1", "replace")

    @cached_property
    def head_text(self) -> str:
        """The first blocks, decoded. Raises `UserError` if the file is not text."""
        return "".join(islice(read_text_blocks(self.stream), HEAD_TEXT_BLOCKS))

    @cached_property
    def uncompressed_stream(self) -> IO[bytes]:
        """`stream` or, if it is gzipped, a decompressed temporary copy, for formats that need random access."""
        if not is_gzipped(self.stream):
            return self.stream
        copy = tempfile.TemporaryFile()  # noqa: SIM115 (it has no name on disk, and is closed when it is collected)
        copy.writelines(read_byte_blocks(self.stream))
        return copy

    @cached_property
    def archive(self) -> zipfile.ZipFile | None:
        """The file as a zip archive, or None if it is not one."""
        if not self.head_bytes.startswith(ZIP_SIGNATURES):
            return None
        stream = self.uncompressed_stream
        with reject_damaged_zip():
            archive = zipfile.ZipFile(stream)
        validate_uncompressed_size(get_total_member_size(archive), stream.seek(0, io.SEEK_END))
        return archive


def get_total_member_size(archive: zipfile.ZipFile) -> int:
    """Return the uncompressed size of all members of `archive`, in bytes."""
    return sum(member.file_size for member in archive.infolist())


def reject_damaged_zip() -> AbstractContextManager[None]:
    return raise_user_error_on(ZIP_ERRORS, "The zip file is damaged, or has a password.")
