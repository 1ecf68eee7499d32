"""Sharing a job, and a machine's CPUs, between workers.

The second worker is simulated by calling `attempt_job` from the progress callback of the first.
"""

from datetime import timedelta

import pytest
import torch
from django.utils import timezone

from chartreview.jobs import queue, subtasks
from chartreview.jobs.models import Subtask, Worker
from chartreview.jobs.runner import JobRun, attempt_job, claim_job
from phenotyping.classifiers.models import Prediction
from phenotyping.classifiers.queries import get_active_models
from phenotyping.scoring.tasks import predictions, threads
from phenotyping.training.actions import request_training
from phenotyping.training.jobs import TRAIN_HELPER_JOB


@pytest.fixture(autouse=True)
def _restore_torch_thread_count():
    thread_count = torch.get_num_threads()
    yield
    torch.set_num_threads(thread_count)


def get_active_probabilities():
    rows = Prediction.objects.filter(model__active=True).values_list("chart", "model__phenotype", "probability")
    return {(chart_id, phenotype_id): probability for chart_id, phenotype_id, probability in rows}


def apply_thread_limit():
    threads.limit_thread_count()
    return torch.get_num_threads()


@pytest.mark.slow
def test_two_workers_share_training_and_scoring_and_get_the_same_predictions(trained_operator, request, monkeypatch):
    single_worker_probabilities = get_active_probabilities()
    request.getfixturevalue("two_workers")
    monkeypatch.setattr(predictions, "CHARTS_PER_BATCH", 20)
    job = request_training(actor=trained_operator)
    done_and_total_by_helper_kind = {}

    def run_helpers(stage, progress):
        for helper in job.helpers.filter(state="queued"):
            attempt_job(helper.pk)
            rows = job.trials if helper.kind == "help_train" else job.subtasks
            done_and_total_by_helper_kind[helper.kind] = (rows.filter(done=True).count(), rows.count())

    attempt_job(job.pk, run_helpers)
    assert done_and_total_by_helper_kind == {"help_train": (1, 2), "help_score": (3, 4)}
    assert [model.version for model in get_active_models(trained_operator.study)] == [2, 2]
    assert get_active_probabilities() == pytest.approx(single_worker_probabilities, abs=1e-6)
    assert not Subtask.objects.exists()


@pytest.mark.slow
def test_the_subtask_of_a_dead_helper_is_reclaimed_and_the_helper_ends_with_its_job(labelled_operator, two_workers):
    job = request_training(actor=labelled_operator)

    def claim_a_trial_and_expire(stage, progress):
        if helper := job.helpers.filter(attempts=0).first():
            assert next(subtasks.claim_subtasks(JobRun(claim_job(helper.pk)), job.trials.all()))
            job.helpers.update(due_at=timezone.now() - timedelta(seconds=1))

    attempt_job(job.pk, claim_a_trial_and_expire)
    assert len(get_active_models(labelled_operator.study)) == 2
    assert list(job.helpers.values_list("state", "attempts")) == [("done", 1)]


def test_workers_on_one_machine_divide_its_cpus_only_while_both_have_work(labelled_operator, two_workers, monkeypatch):
    monkeypatch.setattr(threads, "MAX_THREAD_COUNT", 2)
    job = request_training(actor=labelled_operator)
    assert apply_thread_limit() == 2
    queue.enqueue_helper_job(job, TRAIN_HELPER_JOB)
    assert apply_thread_limit() == 1
    Worker.objects.filter(name="two").update(machine="another")
    assert apply_thread_limit() == 2
