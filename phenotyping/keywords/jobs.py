"""The job kinds that count keyword mentions and learn related words."""

from chartreview.jobs.kinds import JobKind

COUNT_KEYWORDS_JOB = JobKind(
    "count_keywords", "Find keyword matches", handler="phenotyping.keywords.tasks.count_keywords"
)
LEARN_RELATED_WORDS_JOB = JobKind(
    "learn_words",
    "Learn related words",
    handler="phenotyping.keywords.tasks.learn_related_words",
    is_long_running=True,
    is_cpu_bound=True,
)
