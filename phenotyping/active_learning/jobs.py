"""The job kinds of active learning."""

from chartreview.jobs.kinds import JobKind

PICK_CHARTS_JOB = JobKind(
    "pick",
    "Pick charts to label",
    handler="phenotyping.active_learning.tasks.picking.run_picking",
    is_long_running=True,
    is_cpu_bound=True,
)
LEARNING_CURVE_JOB = JobKind(
    "curve",
    "Draw a learning curve",
    handler="phenotyping.active_learning.tasks.learning_curves.run_learning_curve",
    is_long_running=True,
    is_cpu_bound=True,
)
