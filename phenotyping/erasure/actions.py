"""Requests to erase a patient or a study. Each queues a removal job, and none changes the audit trail's events."""

from typing import Any

from django.db import transaction

from chartreview.jobs.kinds import JobKind
from chartreview.jobs.models import UNFINISHED_STATES, Job, JobState
from chartreview.jobs.queue import enqueue_job
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.models import Patient
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.models import Role, Study
from phenotyping.erasure.follow_up import cancel_follow_up_jobs
from phenotyping.erasure.jobs import ERASE_PATIENT_JOB, ERASE_STUDY_JOB, REMOVAL_LANE


@transaction.atomic
def erase_patient(*, actor: Actor, patient: Patient) -> Job:
    chart_ids = list(patient.charts.values_list("pk", flat=True))
    return queue_removal(actor, ERASE_PATIENT_JOB, {"patient": patient.pk, "charts": chart_ids})


@transaction.atomic
def erase_study(*, actor: Actor, name: str) -> Job:
    """Queue the erasure of the actor's study. As a confirmation, `name` must equal the study's name."""
    actor.require_role(Role.ADMIN)
    if name.strip() != actor.study.name:
        raise UserError("Type the study's name exactly, to confirm.")
    return queue_removal(actor, ERASE_STUDY_JOB, {})


def get_patient(study: Study, patient_id: str) -> Patient:
    """Return the patient whose external id is `patient_id`, or raise `UserError`."""
    if patient := study.patients.filter(external_id=patient_id.strip()).first():
        return patient
    message = "No patient in this study has that id."
    if study.uploads.filter(job=None).exists():
        message += " Files that are waiting to be imported were not searched. Discard any that may hold this patient."
    raise UserError(message)


def queue_removal(actor: Actor, kind: JobKind, arguments: dict[str, Any]) -> Job:
    """Queue a removal job, or raise `ConflictError` if the study has an unfinished job. Call it in a transaction."""
    actor.require_role(Role.ADMIN)
    jobs = actor.study.jobs
    # Jobs are cancelled before the study is locked. A running job locks in that order, so the reverse could deadlock.
    if previous_removal := jobs.filter(lane=REMOVAL_LANE).order_by("pk").last():
        cancel_follow_up_jobs(previous_removal)
    lock_study(actor.study)
    # The helpers of a job that was just cancelled end when this transaction commits.
    if jobs.filter(state__in=UNFINISHED_STATES).exclude(parent__state=JobState.CANCELLED).exists():
        raise ConflictError("A job of this study is unfinished. Wait for it, or cancel it under Activity.")
    return enqueue_job(actor=actor, kind=kind, lane=REMOVAL_LANE, arguments=arguments)
