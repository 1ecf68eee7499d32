"""What a failed or cancelled job reports about the changes that it leaves."""

import pytest
from django.urls import reverse

from chartreview.jobs import queue
from chartreview.jobs.foreground import run_in_foreground
from chartreview.jobs.kinds import JOB_KINDS, JobKind
from chartreview.jobs.runner import JobRun, claim_job
from chartreview.lib.exceptions import UserError
from phenotyping.scoring.actions import request_scoring
from tests.support import studies


def reject_input(run):
    raise UserError("Row 3 is malformed.")


def describe_lasting_changes(job):
    return ["It had already removed 2 notes."]


@pytest.fixture
def admin_client(operator, create_client):
    return create_client(studies.create_member(operator, "ada", "admin"))


def cancel_and_get_card(operator, client, job):
    queue.cancel_job(actor=operator, job=job)
    return client.get(reverse("job-progress", args=[operator.study.pk, job.pk])).text


def test_a_job_whose_only_transaction_was_rolled_back_changed_nothing(operator, admin_client):
    run = JobRun(claim_job(request_scoring(actor=operator).pk))
    with pytest.raises(ZeroDivisionError), run.transaction():
        raise ZeroDivisionError
    assert "Nothing was changed." in cancel_and_get_card(operator, admin_client, run.job)


def test_a_job_that_is_cancelled_after_a_commit_reports_that_its_work_is_kept(operator, admin_client):
    run = JobRun(claim_job(request_scoring(actor=operator).pk))
    with run.transaction():
        pass
    card = cancel_and_get_card(operator, admin_client, run.job)
    assert queue.PARTLY_DONE_MESSAGE in card
    assert "Nothing was changed" not in card


def test_a_failed_command_reports_the_lasting_changes_from_its_cleanup_handler(operator, request):
    kind = JobKind("partial", "Partial", f"{__name__}.reject_input", f"{__name__}.describe_lasting_changes")
    request.addfinalizer(lambda: JOB_KINDS.pop(kind.name))
    with pytest.raises(UserError, match=r"^Row 3 is malformed\. It had already removed 2 notes\.$"):
        run_in_foreground(queue.enqueue_job(actor=operator, kind=kind, lane="partial", send=False))


def test_the_card_of_a_commands_job_does_not_ask_for_a_worker(operator, admin_client):
    request_scoring(actor=operator, send=False)
    page = admin_client.get(reverse("jobs", args=[operator.study.pk])).text
    assert "run by a command" in page
    assert "chartreview worker" not in page
