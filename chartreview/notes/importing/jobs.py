"""The job kind that imports notes."""

from chartreview.jobs.kinds import JobKind

IMPORT_NOTES_JOB = JobKind(
    "import_notes",
    "Import notes",
    handler="chartreview.notes.importing.tasks.import_notes",
    cleanup_handler="chartreview.notes.importing.tasks.discard_note_import",
)
