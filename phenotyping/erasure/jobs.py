"""The kinds of removal job."""

from chartreview.jobs.kinds import JobKind

REMOVAL_LANE = "removing"


def build_removal_job_kind(name: str, title: str, handler: str) -> JobKind:
    """Return an exclusive job kind.

    Otherwise a training could learn from notes that are about to be deleted, and an import could skip them as known.
    """
    cleanup_handler = "phenotyping.erasure.completion.handle_stopped_removal"
    return JobKind(name, title, handler, cleanup_handler, is_exclusive=True)


ERASE_PATIENT_JOB = build_removal_job_kind(
    "erase_patient", "Erase a patient", "phenotyping.erasure.tasks.run_patient_erasure"
)
ERASE_STUDY_JOB = build_removal_job_kind(
    "erase_study", "Erase the study", "phenotyping.erasure.tasks.run_study_erasure"
)
