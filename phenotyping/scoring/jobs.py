"""The job kinds of scoring. Their names are stored in job rows, so they never change."""

from chartreview.jobs.kinds import JobKind

SCORE_JOB = JobKind(
    "score", "Score new notes", handler="phenotyping.scoring.tasks.predictions.run_scoring", is_cpu_bound=True
)
SCORE_HELPER_JOB = JobKind(
    "help_score",
    "Help with scoring",
    handler="phenotyping.scoring.tasks.predictions.run_scoring_helper",
    is_long_running=True,
    is_cpu_bound=True,
)
SCORE_TEXT_JOB = JobKind(
    "score-text", "Score a posted text", handler="phenotyping.scoring.tasks.posted_text.run_text_scoring"
)
ATTRIBUTION_JOB = JobKind(
    "explain", "Word-level second opinion", handler="phenotyping.scoring.tasks.attributions.run_attribution"
)
