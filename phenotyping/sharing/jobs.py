"""The job kinds of sharing. Their names are stored in job rows, so they never change."""

from chartreview.jobs.kinds import JobKind
from phenotyping.training.jobs import DISCARD_MODELS_HANDLER

IMPORT_MODEL_JOB = JobKind(
    "import_model",
    "Import a shared model",
    handler="phenotyping.sharing.tasks.run_model_import",
    cleanup_handler=DISCARD_MODELS_HANDLER,
)
RECALIBRATE_JOB = JobKind(
    "recalibrate",
    "Recalibrate",
    handler="phenotyping.sharing.tasks.run_recalibration",
    cleanup_handler=DISCARD_MODELS_HANDLER,
)
