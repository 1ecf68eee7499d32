"""Which jobs a worker runs at the same time."""

from chartreview.jobs import queue, tasks
from chartreview.jobs.models import MAX_ATTEMPTS, Job
from phenotyping.training.jobs import TRAIN_JOB


def get_state(job):
    return Job.objects.get(pk=job.pk).state


def test_a_worker_with_a_long_running_job_still_runs_short_jobs(enqueue_import, two_workers):
    job = enqueue_import()
    with tasks._long_running_job_lock:
        tasks.run_job(job.pk)
    assert get_state(job) == "done"


def test_a_worker_with_a_long_running_job_forwards_another_to_an_idle_worker(operator, two_workers, sent_job_ids):
    job = queue.enqueue_job(actor=operator, kind=TRAIN_JOB, lane="training")
    sent_job_ids.clear()
    with tasks._long_running_job_lock:
        tasks.run_job(job.pk)
    assert get_state(job) == "queued"
    assert sent_job_ids == [job.pk]


def test_a_worker_runs_one_final_attempt_at_a_time(enqueue_import, sent_job_ids):
    job = enqueue_import()
    Job.objects.update(attempts=MAX_ATTEMPTS - 1)
    with tasks._final_attempt_lock:
        tasks.run_job(job.pk)
    assert get_state(job) == "queued"
    tasks.run_job(job.pk)
    assert get_state(job) == "done"
