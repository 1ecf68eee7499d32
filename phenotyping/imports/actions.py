"""Requests to start or undo an import."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from annotations.importing.actions import request_label_import
from annotations.importing.columns import LabelImportOptions
from chartreview.jobs.models import Job
from chartreview.notes.importing.actions import request_note_import
from chartreview.notes.importing.options import NoteImportOptions
from chartreview.notes.models import Import, ImportContent, Upload
from chartreview.notes.uploads.actions import save_upload_choices
from chartreview.records.importing.actions import request_record_import
from chartreview.records.importing.columns import RECORD_KINDS
from chartreview.studies.access import Actor
from phenotyping.erasure.actions import queue_removal
from phenotyping.imports.jobs import UNDO_IMPORT_JOB
from phenotyping.imports.undo_summary import check_can_undo


@transaction.atomic
def start_import(*, actor: Actor, upload: Upload, choices: Mapping[str, Any]) -> Job:
    """Queue the import that matches the content of `upload`. `choices` are the admin's corrections to its preview."""
    save_upload_choices(actor=actor, upload=upload, choices=dict(choices))  # for another try, if the import fails
    if upload.content == ImportContent.NOTES:
        return request_note_import(actor=actor, upload=upload, options=NoteImportOptions.from_json(choices))
    if upload.content in RECORD_KINDS:
        return request_record_import(
            actor=actor,
            kind=upload.content,
            upload=upload,
            columns=choices.get("columns"),
            date_order=choices.get("date_order", ""),
        )
    return request_label_import(actor=actor, upload=upload, options=LabelImportOptions.from_json(choices))


@transaction.atomic
def undo_import(*, actor: Actor, source: Import) -> Job:
    check_can_undo(source)
    return queue_removal(actor, UNDO_IMPORT_JOB, {"import": source.pk})
