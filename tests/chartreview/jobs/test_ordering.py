"""A study's jobs run in the order in which they were requested."""

from dataclasses import replace

import pytest

from chartreview.jobs import queue
from chartreview.jobs.foreground import run_in_foreground
from chartreview.jobs.kinds import JOB_KINDS
from chartreview.jobs.models import Job
from chartreview.jobs.runner import claim_job
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Note
from chartreview.studies.actions import get_or_create_study_operator
from phenotyping.erasure.actions import erase_study
from phenotyping.imports.actions import undo_import
from phenotyping.scoring.actions import request_scoring
from phenotyping.scoring.jobs import SCORE_JOB
from tests.support import files, studies


def test_a_job_waits_for_an_earlier_queued_job_of_its_lane(enqueue_import):
    earlier_job = enqueue_import([1])
    later_job = enqueue_import([2])
    assert claim_job(later_job.pk) is None
    assert claim_job(earlier_job.pk)


def test_a_job_waits_until_the_running_job_of_its_lane_ends(operator, enqueue_import):
    earlier_job = enqueue_import([1])
    later_job = enqueue_import([2])
    assert claim_job(earlier_job.pk)
    assert claim_job(later_job.pk) is None
    queue.cancel_job(actor=operator, job=earlier_job)
    assert claim_job(later_job.pk)


def test_a_job_does_not_wait_for_another_study(enqueue_import):
    enqueue_import([1], actor=get_or_create_study_operator("Other"))
    assert claim_job(enqueue_import([2]).pk)


def test_a_command_with_no_worker_first_runs_the_jobs_queued_before_its_own(enqueue_import, capsys):
    enqueue_import([1, 2])
    command_job = enqueue_import([2, 3], send=False)
    run_in_foreground(command_job)
    assert command_job.report[:2] == ["Added 1 note.", "Already in the study: 1 note."]
    assert "An earlier job, “Import notes”" in capsys.readouterr().err


def test_a_command_first_runs_an_exclusive_job_of_another_lane(operator, enqueue_import):
    studies.import_notes_csv(operator, files.build_notes_csv([1]))
    studies.run_queued_jobs(operator)
    undo_import(actor=operator, source=operator.study.imports.get())
    command_job = enqueue_import([1], send=False)
    run_in_foreground(command_job)
    assert command_job.report[0] == "Added 1 note."
    assert Note.objects.count() == 1


def test_a_command_queued_behind_the_erasure_of_its_study_reports_the_erasure(operator, enqueue_import):
    erase_study(actor=operator, name="Trial")
    with pytest.raises(UserError, match="has been erased"):
        run_in_foreground(enqueue_import([1], send=False))


def test_identical_requests_share_a_queued_job(operator):
    assert request_scoring(actor=operator) == request_scoring(actor=operator)


@pytest.mark.parametrize(("last_request_wins", "expected_order"), [(True, "ABA"), (False, "AB")])
def test_requests_are_merged_only_if_that_keeps_the_last_result(
    operator, monkeypatch, last_request_wins, expected_order
):
    monkeypatch.setitem(JOB_KINDS, SCORE_JOB.name, SCORE_JOB)  # restores the registration that `replace` overwrites
    kind = replace(SCORE_JOB, last_request_wins=last_request_wins)
    for choice in "ABAA":
        queue.enqueue_job(actor=operator, kind=kind, lane="scoring", arguments={"choice": choice})
    assert "".join(job.arguments["choice"] for job in Job.objects.order_by("pk")) == expected_order
