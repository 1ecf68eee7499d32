"""Opening the input of an import, which is an upload, a path on the server, or bytes staged with the job."""

import io
from collections.abc import Buffer, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO

from chartreview.jobs.runner import JobRun
from chartreview.lib.exceptions import UserError
from chartreview.notes.formats.archives import find_single_table
from chartreview.notes.models import Upload

UPLOAD_CHUNK_SIZE = 2**20
STAGED_CHUNK_SIZE = 2**22

type ImportInput = IO[bytes] | Path
"""An open file, or a directory of documents."""


def open_job_input(run: JobRun) -> AbstractContextManager[ImportInput]:
    arguments = run.job.arguments
    if "upload" in arguments:
        return open_upload(Upload.objects.get(job=run.job))
    if arguments.get("path"):
        return open_path(Path(arguments["path"]))
    return run.open_upload()


def open_upload(upload: Upload) -> AbstractContextManager[ImportInput]:
    if upload.path:
        return open_path(Path(upload.path))
    return nullcontext(io.BufferedReader(_ChunkedUploadFile(upload), UPLOAD_CHUNK_SIZE))


@contextmanager
def open_path(path: Path) -> Iterator[ImportInput]:
    """Open the file at `path`. For a directory, open its single table or yield the directory itself."""
    try:
        file_path = find_single_table(path) if path.is_dir() else path
        if file_path is None:
            yield path
        else:
            with file_path.open("rb") as file:
                yield file
    except FileNotFoundError, PermissionError:
        raise UserError("The file is gone, or this machine is not allowed to read it.") from None


class _ChunkedUploadFile(io.RawIOBase):
    """A file that fetches an upload's chunks on demand, so that previewing a large upload is fast."""

    def __init__(self, upload: Upload) -> None:
        self._upload = upload
        self._position = 0
        self._chunk_start: int | None = None
        self._chunk = b""

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._upload.size}
        self._position = max(0, origins[whence] + offset)
        return self._position

    def readinto(self, buffer: Buffer) -> int:
        if self._position >= self._upload.size:
            return 0
        offset = self._position % UPLOAD_CHUNK_SIZE
        self._load_chunk(self._position - offset)
        target = memoryview(buffer)
        data = self._chunk[offset : offset + len(target)]
        target[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _load_chunk(self, start: int) -> None:
        if start == self._chunk_start:
            return
        data = self._upload.chunks.filter(start=start).values_list("data", flat=True).first()
        if data is None:
            raise UserError("The file was discarded meanwhile.")
        self._chunk_start = start
        self._chunk = bytes(data)
