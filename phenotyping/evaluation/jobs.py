"""The job kinds of model evaluation."""

from chartreview.jobs.kinds import JobKind

EVALUATE_JOB = JobKind(
    "evaluate", "Evaluate on the test charts", handler="phenotyping.evaluation.tasks.evaluations.run_evaluation"
)
GLOBAL_EXPLANATION_JOB = JobKind(
    "describe", "Read what models learned", handler="phenotyping.evaluation.tasks.explanations.run_global_explanation"
)
