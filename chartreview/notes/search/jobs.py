"""The job kinds that index notes, so that an import or a search does not wait for the index."""

from chartreview.jobs.kinds import JobKind

INDEX_NOTES_JOB = JobKind("index", "Index notes for search", handler="chartreview.notes.search.tasks.index_notes")
INDEX_MEASUREMENTS_JOB = JobKind(
    "index_measurements", "Index measurements for search", handler="chartreview.notes.search.tasks.index_measurements"
)
