"""Requests that arrive while a removal, or the retraining after one, is unfinished."""

import pytest
from django.core.files.base import ContentFile

from annotations.phenotype_management.actions import create_phenotype
from chartreview.jobs import queue
from chartreview.jobs.runner import claim_job
from chartreview.lib.exceptions import UserError
from chartreview.notes.uploads.actions import stage_upload
from phenotyping.erasure import actions, completion, steps
from phenotyping.training.jobs import TRAIN_HELPER_JOB
from tests.support.files import build_notes_csv
from tests.support.rating import open_round
from tests.support.studies import create_member, run_job, run_queued_jobs


def request_erasure(actor, patient_id):
    return actions.erase_patient(actor=actor, patient=actions.get_patient(actor.study, patient_id))


@pytest.mark.slow
def test_a_further_erasure_replaces_a_retraining_that_has_a_helper(logistic_operator):
    run_job(request_erasure(logistic_operator, "p0"))
    training_job = logistic_operator.study.jobs.get(kind="train", state="queued")
    queue.enqueue_helper_job(claim_job(training_job.pk), TRAIN_HELPER_JOB)
    assert run_job(request_erasure(logistic_operator, "p1")).state == "done"
    assert logistic_operator.study.jobs.get(kind=TRAIN_HELPER_JOB.name).state == "done"


def test_a_cancelled_study_erasure_reports_that_it_closed_the_rounds(labelled_operator, monkeypatch):
    create_phenotype(actor=labelled_operator, name="Pain")
    open_round(labelled_operator, create_member(labelled_operator, "ann", "rater"), ratings_per_chart=1)
    run_queued_jobs(labelled_operator)
    job = actions.erase_study(actor=labelled_operator, name=labelled_operator.study.name)
    monkeypatch.setattr(steps, "remove_models", lambda *_: queue.cancel_job(actor=labelled_operator, job=job))
    assert run_job(job).report == [completion.ROUNDS_CLOSED_MESSAGE]


def test_an_erasure_that_is_cancelled_after_deleting_only_word_vectors_reports_that(labelled_operator, monkeypatch):
    run_queued_jobs(labelled_operator)
    labelled_operator.study.vectors.create(characters=1, data=b"")
    job = request_erasure(labelled_operator, "p0")
    monkeypatch.setattr(steps, "_remove_phrases", lambda *_: queue.cancel_job(actor=labelled_operator, job=job))
    assert run_job(job).report == [completion.MODEL_DATA_REMOVED_MESSAGE, "Erase again to finish."]


def test_an_unknown_patient_id_is_reported_with_a_note_about_pending_uploads(operator):
    stage_upload(actor=operator, content="notes", file=ContentFile(build_notes_csv(range(1)), "notes.csv"))
    with pytest.raises(UserError, match="waiting to be imported"):
        request_erasure(operator, "p0")
