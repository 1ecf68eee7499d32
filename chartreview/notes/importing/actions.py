"""Requesting an import of notes."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from chartreview.jobs.models import Job
from chartreview.jobs.queue import enqueue_job
from chartreview.notes.importing.jobs import IMPORT_NOTES_JOB
from chartreview.notes.importing.options import NoteImportOptions
from chartreview.notes.models import Upload
from chartreview.notes.uploads.actions import NOTES_LANE, enqueue_upload_import
from chartreview.studies.access import Actor
from chartreview.studies.models import Role


def request_note_import(
    *,
    actor: Actor,
    upload: Upload | Iterable[bytes] | None = None,
    path: Path | None = None,
    options: NoteImportOptions | None = None,
    send: bool = True,
) -> Job:
    """Queue the import of `path` or of `upload`, which is a previewed upload or the chunks of a file.

    With `send=False`, the caller must run the job.
    """
    actor.require_role(Role.ADMIN)
    arguments: dict[str, Any] = {"choices": (options or NoteImportOptions()).to_json()}
    if isinstance(upload, Upload):
        return enqueue_upload_import(actor=actor, upload=upload, kind=IMPORT_NOTES_JOB, arguments=arguments, send=send)
    if path:
        arguments["path"] = str(path.resolve())
    return enqueue_job(
        actor=actor, kind=IMPORT_NOTES_JOB, lane=NOTES_LANE, arguments=arguments, upload=upload, send=send
    )
