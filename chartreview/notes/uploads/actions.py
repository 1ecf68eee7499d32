"""Storing an upload, handing it to an import job, and deleting it."""

from typing import Any

from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.utils import timezone

from chartreview.jobs.kinds import JobKind
from chartreview.jobs.models import Job, JobState
from chartreview.jobs.queue import enqueue_job
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.models import TABLE_CONTENT_CHOICES, Upload
from chartreview.notes.uploads import import_directory
from chartreview.notes.uploads.inputs import UPLOAD_CHUNK_SIZE
from chartreview.notes.uploads.queries import get_expired_uploads, get_pending_uploads
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role

NOTES_LANE = "notes"


def stage_upload(*, actor: Actor, content: str, file: File[Any] | None = None, server_file: str = "") -> Upload:
    """Create an upload from either `file` or `server_file`, which is a name in the server's import directory."""
    actor.require_role(Role.ADMIN)
    allowed_contents = dict(TABLE_CONTENT_CHOICES)
    if content not in allowed_contents:
        raise UserError(f"content must be one of {', '.join(allowed_contents)}.")
    if bool(file) == bool(server_file):
        raise UserError("Choose one file.")
    if file and file.size > settings.MAX_UPLOAD_BYTES:
        raise UserError(f"An upload can be {settings.MAX_UPLOAD_BYTES // 2**20} MB at most. Gzip the file.")

    path = str(import_directory.resolve_entry(server_file)) if server_file else ""
    upload = actor.study.uploads.create(content=content, path=path)
    if file:
        # Each chunk commits separately, so that a large file does not hold SQLite's write lock.
        while data := file.read(UPLOAD_CHUNK_SIZE):
            upload.chunks.create(start=upload.size, data=data)
            upload.size += len(data)
        upload.save()
    record_event(actor, "upload.received", upload=upload.pk, content=content, from_server=bool(path))
    return upload


def save_upload_choices(*, actor: Actor, upload: Upload, choices: dict[str, Any]) -> None:
    """Store a draft of the preview's form, so that it survives a reload or a sign-out."""
    actor.require_role(Role.ADMIN)
    upload.choices = choices
    Upload.objects.filter(pk=upload.pk).update(choices=choices)


@transaction.atomic
def enqueue_upload_import(
    *, actor: Actor, upload: Upload, kind: JobKind, arguments: dict[str, Any], lane: str = NOTES_LANE, send: bool = True
) -> Job:
    """Queue a job of `kind` that owns `upload`. The job must delete or release the upload when it ends."""
    actor.require_role(Role.ADMIN)
    lock_study(actor.study)
    if not get_pending_uploads(actor.study).filter(pk=upload.pk).exists():
        raise ConflictError("This file is being imported already.")
    arguments = {"upload": upload.pk, **arguments}
    upload.job = enqueue_job(actor=actor, kind=kind, lane=lane, arguments=arguments, send=send)
    upload.error = ""
    upload.save()
    return upload.job


@transaction.atomic
def discard_upload(*, actor: Actor, upload: Upload) -> None:
    actor.require_role(Role.ADMIN)
    record_event(actor, "upload.discarded", upload=upload.pk)
    upload.delete()


def delete_job_upload(job: Job) -> None:
    Upload.objects.filter(job=job).delete()


def delete_job_input(job: Job) -> None:
    """Delete the upload of `job` and clear its arguments, because a path can identify a patient."""
    delete_job_upload(job)
    Job.objects.filter(pk=job.pk).update(arguments={})


def release_job_input(job: Job) -> None:
    """Clean up after an import `job` that failed or was cancelled.

    The upload of a failed job is pending again, with its choices, for another `UPLOAD_RETENTION`.
    """
    job.refresh_from_db(fields=["state", "error"])
    if job.state == JobState.FAILED:
        Upload.objects.filter(job=job).update(job=None, error=job.error, created_at=timezone.now())
    delete_job_input(job)


def delete_expired_uploads(**signal_kwargs: Any) -> None:
    uploads = get_expired_uploads()
    if uploads.exists():  # unlike `delete`, this takes no write lock
        uploads.delete()
