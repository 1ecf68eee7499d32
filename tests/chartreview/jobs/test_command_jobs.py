"""A command's job ends with its process."""

import signal
import uuid
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import call_command

from chartreview.jobs import recovery, tasks
from chartreview.jobs.foreground import StagePrinter, run_in_foreground
from chartreview.jobs.models import Job
from chartreview.jobs.runner import JobRun, claim_job
from chartreview.notes.importing.writer import NoteWriter
from chartreview.notes.models import Note
from phenotyping.classifiers.queries import get_active_models
from phenotyping.scoring.actions import request_scoring
from phenotyping.training.actions import request_training
from phenotyping.training.recipes import Recipe
from tests.support import files, studies
from tests.support.jobs import simulate_command_kill


class KilledError(BaseException):
    """Simulates SIGKILL, since no handler catches it."""


@pytest.fixture
def command_job(enqueue_import):
    return enqueue_import(send=False)


def test_a_repeated_import_adds_the_notes_that_the_killed_one_had_written(operator, monkeypatch, tmp_path):
    def raise_killed_error(*_):
        raise KilledError

    notes_path = tmp_path / "notes.csv"
    notes_path.write_bytes(files.build_notes_csv(range(5)))
    with monkeypatch.context() as patch:
        patch.setattr(NoteWriter, "publish", raise_killed_error)
        with pytest.raises(KilledError):
            call_command("import_notes", notes_path, "--study", "Trial")
    simulate_command_kill()
    assert Note.objects.count() == 5
    call_command("import_notes", notes_path, "--study", "Trial", "--unit", "patient")
    assert len(studies.export_rows(operator, "notes")) == 5
    assert operator.study.imports.get().report[0] == "Added 5 notes."


@pytest.mark.slow
def test_a_killed_training_never_replaces_the_model_of_a_later_one(labelled_operator, expire_leases):
    killed_job = claim_job(request_training(actor=labelled_operator, recipes=[Recipe("naive-bayes")], send=False).pk)
    simulate_command_kill()
    run_in_foreground(request_training(actor=labelled_operator, recipes=[Recipe("logistic")], send=False))
    expire_leases()
    recovery.requeue_abandoned_jobs()
    tasks.run_job(killed_job.pk)
    killed_job.refresh_from_db()
    assert (killed_job.state, killed_job.error) == ("cancelled", recovery.COMMAND_STOPPED_MESSAGE)
    assert {model.kind for model in get_active_models(labelled_operator.study)} == {"logistic"}
    assert labelled_operator.study.events.filter(action="job.interrupted", detail__job=killed_job.pk).count() == 1


def test_no_other_process_can_claim_a_commands_job(command_job):
    simulate_command_kill()
    assert claim_job(command_job.pk) is None


def test_the_job_of_a_command_on_another_host_is_cancelled_only_when_its_lease_expires(command_job, expire_leases):
    Job.objects.update(command_id=uuid.uuid4())
    recovery.requeue_abandoned_jobs()
    assert Job.objects.get(pk=command_job.pk).state == "queued"
    expire_leases()
    recovery.requeue_abandoned_jobs()
    assert Job.objects.get(pk=command_job.pk).state == "cancelled"


def test_an_upgrade_cancels_a_killed_commands_job_but_not_jobs_queued_for_workers(operator, command_job, expire_leases):
    killed_job = claim_job(command_job.pk)
    scoring_job = request_scoring(actor=operator)
    Job.objects.update(command_id=None)
    expire_leases()
    import_module("chartreview.jobs.migrations.0002_command_jobs").backfill_jobs(apps, None)
    recovery.requeue_abandoned_jobs()
    assert dict(Job.objects.values_list("pk", "state")) == {killed_job.pk: "cancelled", scoring_job.pk: "queued"}


def test_a_suspended_command_keeps_its_job(command_job, expire_leases):
    run = JobRun(claim_job(command_job.pk))
    expire_leases()
    recovery.requeue_abandoned_jobs()
    assert run.claimed_job.get().state == "running"


def test_a_request_for_a_worker_is_not_merged_into_a_commands_job(operator):
    assert request_scoring(actor=operator, send=False) != request_scoring(actor=operator)


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_a_terminated_command_cancels_its_own_job_and_requeues_any_other(enqueue_import, monkeypatch, signal_number):
    def raise_signal(*_):
        assert signal.getsignal(signal_number) != signal.SIG_DFL
        signal.raise_signal(signal_number)

    enqueue_import([9])
    command_job = enqueue_import(send=False)
    monkeypatch.setattr(StagePrinter, "print_stage", raise_signal)
    previous_handler = signal.signal(signal_number, signal.SIG_DFL)
    with pytest.raises(SystemExit, match=str(128 + signal_number)):
        run_in_foreground(command_job)
    assert signal.signal(signal_number, previous_handler) == signal.SIG_DFL
    assert list(Job.objects.order_by("pk").values_list("state", "attempts")) == [("queued", 0), ("cancelled", 0)]
