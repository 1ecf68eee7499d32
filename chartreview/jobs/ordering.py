"""The order of a study's jobs. A job waits only for jobs with lower primary keys, so there is no deadlock."""

from django.db.models import Q, QuerySet

from chartreview.jobs.kinds import JOB_KINDS
from chartreview.jobs.models import UNFINISHED_STATES, Job


def filter_blocking_jobs(job: Job) -> QuerySet[Job]:
    """Return the earlier unfinished jobs of the study that share the lane of `job` or are exclusive."""
    exclusive_kinds = [name for name, kind in JOB_KINDS.items() if kind.is_exclusive]
    earlier_jobs = Job.objects.filter(study=job.study_id, pk__lt=job.pk, state__in=UNFINISHED_STATES)
    return earlier_jobs.filter(Q(lane=job.lane) | Q(kind__in=exclusive_kinds))


def find_first_unblocked_job(job: Job) -> Job:
    """Return the job that must end next for `job` to end, which is `job` itself if nothing blocks it."""
    while blocking_job := filter_blocking_jobs(job).order_by("pk").first():
        job = blocking_job
    return job
