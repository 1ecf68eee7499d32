"""The jobs that follow a removal: retraining the models that it deleted, and scoring the charts that it changed."""

from chartreview.jobs.models import Job, JobState
from chartreview.jobs.queue import end_job
from chartreview.lib.exceptions import UserError
from phenotyping.classifiers.queries import get_active_models, get_unscored_charts
from phenotyping.scoring.actions import request_scoring
from phenotyping.training.actions import retrain_removed_models


def queue_follow_up_jobs(removal_job: Job) -> list[str]:
    """Queue the jobs, and return sentences for the report. Call it in the transaction that ends `removal_job`."""
    study = removal_job.study
    job_ids = []
    remarks = []
    if any(get_unscored_charts(study, model).exists() for model in get_active_models(study)):
        job_ids.append(request_scoring(actor=removal_job.actor).pk)
    try:
        if training_job := retrain_removed_models(actor=removal_job.actor):
            job_ids.append(training_job.pk)
            remarks.append("Retraining was queued for the phenotypes that lost their active model.")
    except UserError as error:
        remarks.append(f"The removed models could not be retrained. {error}")
    removal_job.arguments["follow_up_jobs"] = job_ids
    Job.objects.filter(pk=removal_job.pk).update(arguments=removal_job.arguments)
    return remarks


def cancel_follow_up_jobs(removal_job: Job) -> None:
    """Cancel the unfinished follow-up jobs of `removal_job`, before a further removal that will queue the same work.

    A series of erasures then costs one retraining, and none of them waits for it.
    """
    for job_id in removal_job.arguments.get("follow_up_jobs", ()):
        end_job(Job.objects.filter(pk=job_id), JobState.CANCELLED, error="A later undo or erasure replaced it.")
