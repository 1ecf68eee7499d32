"""The job kinds of training and activation. Their names are stored in job rows, so they never change."""

from chartreview.jobs.kinds import JobKind

DISCARD_MODELS_HANDLER = "phenotyping.training.actions.discard_unfinished_models"

TRAIN_JOB = JobKind(
    "train",
    "Train",
    handler="phenotyping.training.tasks.pipeline.run_training",
    cleanup_handler=DISCARD_MODELS_HANDLER,
    is_long_running=True,
    is_cpu_bound=True,
    last_request_wins=True,
)
COMPARE_JOB = JobKind(
    "compare",
    "Compare models",
    handler="phenotyping.training.tasks.pipeline.run_training",
    cleanup_handler=DISCARD_MODELS_HANDLER,
    is_long_running=True,
    is_cpu_bound=True,
)
TRAIN_HELPER_JOB = JobKind(
    "help_train",
    "Help with a training",
    handler="phenotyping.training.tasks.trials.run_training_helper",
    is_long_running=True,
    is_cpu_bound=True,
)
ACTIVATE_JOB = JobKind(
    "activate",
    "Change the active model",
    handler="phenotyping.training.tasks.activation.run_activation",
    is_cpu_bound=True,
    last_request_wins=True,
)
