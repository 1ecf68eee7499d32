"""Recovery from workers that die and from lost messages."""

import threading

from chartreview.jobs import recovery
from chartreview.jobs.models import MAX_ATTEMPTS, Job
from chartreview.jobs.runner import claim_job


def test_a_job_whose_lease_keeps_expiring_fails_after_the_maximum_attempts(enqueue_import, expire_leases):
    job = enqueue_import()
    while claim_job(job.pk):
        expire_leases()
        recovery.requeue_abandoned_jobs()
    job.refresh_from_db()
    assert (job.state, job.attempts) == ("failed", MAX_ATTEMPTS)


def test_one_reconciler_pass_requeues_an_abandoned_job_and_resends_its_message(
    enqueue_import, expire_leases, two_workers, sent_job_ids
):
    job = claim_job(enqueue_import().pk)
    expire_leases()
    sent_job_ids.clear()
    stop_event = threading.Event()
    stop_event.set()
    recovery.run_reconciler(stop_event)
    assert Job.objects.get().state == "queued"
    assert sent_job_ids == [job.pk]
