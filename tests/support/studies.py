"""Builds small studies in process, through the product's own actions."""

import csv
import io

from annotations.importing.actions import import_labels
from annotations.importing.columns import LabelImportOptions
from chartreview.jobs.models import Job
from chartreview.jobs.runner import attempt_job
from chartreview.notes.importing.actions import request_note_import
from chartreview.studies.access import get_member_actor
from chartreview.studies.actions import add_member
from chartreview.studies.models import Channel, Role
from phenotyping.exports.actions import export_table
from phenotyping.training.actions import request_training
from phenotyping.training.recipes import Recipe
from tests.support.files import (
    EVIDENCE_PHRASES,  # noqa: F401
    FILLER_WORDS,  # noqa: F401
    build_csv,
    build_labels_csv,  # noqa: F401
    build_note_text,  # noqa: F401
    build_notes_csv,  # noqa: F401
    get_true_labels,  # noqa: F401
)


def run_job(job):
    """Run the job, after those that are queued before it in its lane."""
    lane_jobs = Job.objects.filter(study=job.study_id, lane=job.lane, pk__lte=job.pk, state="queued")
    for queued_job in lane_jobs.order_by("pk"):
        attempt_job(queued_job.pk)
    job.refresh_from_db()
    return job


def import_notes_csv(actor, content):
    return run_job(request_note_import(actor=actor, upload=[content], send=False))


def import_labels_csv(actor, content, rater="", choices=None):
    return import_labels(
        actor=actor, file=io.BytesIO(content), options=choices or LabelImportOptions(rater=rater)
    ).report


def train_models(actor, *recipe, **options):
    return run_job(request_training(actor=actor, send=False, **{"recipes": [Recipe(*recipe)]} | options))


def export_rows(actor, name):
    return list(csv.DictReader(io.StringIO(b"".join(export_table(actor, name, "csv")).decode())))


def run_queued_jobs(actor):
    return [run_job(job) for job in actor.study.jobs.filter(state="queued").order_by("pk")]


def create_member(operator, name, *roles):
    member = add_member(actor=operator, username=name, roles=list(map(Role, roles)))
    return get_member_actor(member.user, operator.study.pk, Channel.PAGE)


VOCABULARY_CSV = build_csv(
    ["id", "term"], ["C1", "vodka"], ["C1", "whisky"], ["C2", "obese"], ["C3", "afebrile"], ["C4", "fluids"]
)
