"""The job kinds that import a vocabulary and count its concepts."""

from chartreview.jobs.kinds import JobKind

IMPORT_VOCABULARY_JOB = JobKind(
    "import_vocabulary", "Import a vocabulary", handler="phenotyping.concepts.tasks.import_vocabulary"
)
COUNT_CONCEPTS_JOB = JobKind(
    "count_concepts", "Find concepts in all notes", handler="phenotyping.concepts.tasks.count_concepts"
)
