"""Requesting an import of structured data."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from chartreview.jobs.models import Job
from chartreview.jobs.queue import enqueue_job
from chartreview.notes.models import Upload
from chartreview.notes.uploads.actions import enqueue_upload_import
from chartreview.records.importing.jobs import IMPORT_RECORDS_JOB, RECORDS_LANE
from chartreview.studies.access import Actor
from chartreview.studies.models import Role


def request_record_import(
    *,
    actor: Actor,
    kind: str,
    date_order: str = "",
    columns: Mapping[str, str] | None = None,
    upload: Upload | Iterable[bytes] | None = None,
    path: Path | None = None,
) -> Job:
    """Queue the import of `path` or of `upload`, which is a previewed upload or the chunks of a file.

    `kind` is one of `RECORD_KINDS`, and `columns` maps a column name to its meaning. With `path`, the caller must run
    the job.
    """
    actor.require_role(Role.ADMIN)
    absolute_path = str(path.resolve()) if path else None
    arguments = {"kind": kind, "date_order": date_order, "columns": columns, "path": absolute_path}
    if isinstance(upload, Upload):
        return enqueue_upload_import(
            actor=actor, upload=upload, kind=IMPORT_RECORDS_JOB, arguments=arguments, lane=RECORDS_LANE
        )
    return enqueue_job(
        actor=actor, kind=IMPORT_RECORDS_JOB, lane=RECORDS_LANE, arguments=arguments, upload=upload, send=path is None
    )
