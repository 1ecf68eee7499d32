"""The job kind that imports an uploaded file of labels."""

from chartreview.jobs.kinds import JobKind

IMPORT_LABELS_JOB = JobKind(
    "import_labels",
    "Import labels",
    handler="annotations.importing.tasks.run_label_import",
    cleanup_handler="chartreview.notes.uploads.actions.release_job_input",
)
