"""Previewing an upload according to its content."""

from collections.abc import Mapping
from typing import Any

from annotations.importing.answer_files import AnswerFile
from annotations.importing.columns import LABEL_COLUMN_MEANINGS, LabelImportOptions
from chartreview.notes.importing.options import NOTE_COLUMN_MEANINGS, NoteImportOptions
from chartreview.notes.models import ImportContent, Upload
from chartreview.notes.uploads.inputs import open_upload
from chartreview.records.importing.columns import RECORD_COLUMN_MEANINGS, RECORD_KINDS
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from phenotyping.imports.previews.base import ImportPreview
from phenotyping.imports.previews.labels import preview_labels
from phenotyping.imports.previews.notes import preview_notes
from phenotyping.imports.previews.records import preview_records


def preview_upload(*, actor: Actor, upload: Upload, choices: Mapping[str, Any]) -> ImportPreview:
    """Read the start of `upload` with the admin's `choices`. Raise `UserError` if it cannot be opened as a table."""
    actor.require_role(Role.ADMIN)
    record_event(actor, "upload.previewed", upload=upload.pk)
    with open_upload(upload) as file:
        if upload.content == ImportContent.NOTES:
            return preview_notes(file, actor.study.unit, NoteImportOptions.from_json(choices))
        if upload.content in RECORD_KINDS:
            return preview_records(file, actor.study, upload.content, choices)
        return preview_labels(AnswerFile(file, actor.study, LabelImportOptions.from_json(choices)))


def get_column_meaning_choices(upload: Upload) -> Mapping[str, str]:
    """Return the display name of each meaning that a column of `upload` can have."""
    if upload.content == ImportContent.NOTES:
        return NOTE_COLUMN_MEANINGS
    if upload.content in RECORD_KINDS:
        return RECORD_COLUMN_MEANINGS[upload.content]
    return LABEL_COLUMN_MEANINGS
