"""The job kind that imports structured data."""

from chartreview.jobs.kinds import JobKind

# The lane is shared with training and scoring, so that no rule is evaluated while its data is changing.
RECORDS_LANE = "models"

IMPORT_RECORDS_JOB = JobKind(
    "import_records",
    "Import structured data",
    handler="chartreview.records.importing.tasks.import_records",
    cleanup_handler="chartreview.notes.uploads.actions.release_job_input",
)
