"""Undoing imports in process."""

from phenotyping.imports import actions
from tests.support.studies import run_job, run_queued_jobs


def get_latest_import(actor):
    return actor.study.imports.latest("pk")


def undo_import(actor, source=None):
    """Undo `source`, by default the latest import, and return the job's report."""
    run_queued_jobs(actor)
    job = run_job(actions.undo_import(actor=actor, source=source or get_latest_import(actor)))
    assert job.state == "done", job.error
    return job.report
