"""Times every command as a separate process."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

from django.conf import settings
from django.core.management import get_commands
from django.db import connection

from benchmarks.data import PHENOTYPE_NAMES
from benchmarks.everything import files, jobs
from benchmarks.everything.base_study import ROLES_BY_USERNAME
from benchmarks.everything.files import BASE_NOTE_COUNT
from benchmarks.everything.recorder import Recorder, run_in_fork
from benchmarks.everything.results import read_results
from benchmarks.usage import NotTimedError
from chartreview.jobs.kinds import JOB_KINDS
from chartreview.lib.logs import PROJECT_PACKAGES
from chartreview.studies.access import get_member_actor, get_study_operator
from chartreview.studies.models import Channel, User
from phenotyping.classifiers.models import TrainedModel
from phenotyping.exports.registry import EXPORTS
from phenotyping.training.actions import activate_model
from tests.support.installation import Installation
from tests.support.rating import open_round, rate_next_chart
from tests.support.servers import start_postgres

STUDY = "--study=Trial"
RATED_FRACTION = 0.05
ROUND_RATING_COUNT = 10
# The added notes repeat the first ones, so where scoring is not timed their predictions can be copies.
COPY_PREDICTIONS = """
    INSERT INTO phenotyping_prediction (model_id, chart_id, last_note_id, highlights, probability)
    SELECT model_id, chart.id, chart.last_note_id, highlights, probability
    FROM notes_chart chart CROSS JOIN phenotyping_prediction
    WHERE chart.id > %s AND chart_id = 1 + (chart.id - 1) %% %s
    AND +model_id IN (SELECT id FROM phenotyping_trainedmodel WHERE active)
"""
UNTIMED_REASONS = {
    "demo": "It has a study of its own, of one size.",
    "worker": "`serve` starts one.",
    "reconcile": "It runs until stopped, and reads only unfinished jobs.",
    "job score-text": "Its endpoint waits for it.",
    "job index_measurements": "It finishes what a search for a comparison began.",
    "job help_train": "It does pieces of a training.",
    "job help_score": "It does pieces of a scoring.",
}


def grow_study(recorder: Recorder) -> None:
    """Add notes, records and ratings up to `recorder.size`. Every part needs this, so it always runs."""
    directory = recorder.directory
    added = range(BASE_NOTE_COUNT, recorder.size)
    recorder.time_command(
        "import_notes", "import_notes", files.write_notes(directory / "notes.csv", added), STUDY, streams=True
    )
    (directory / "notes.csv").unlink()
    run_in_fork(partial(jobs.time_queued_jobs, recorder, "index"))
    _update_statistics()
    if recorder.is_selected("commands", "score"):
        recorder.time_command("score", "score", STUDY, streams=True)
    else:
        with connection.cursor() as cursor:
            cursor.execute(COPY_PREDICTIONS, [BASE_NOTE_COUNT, BASE_NOTE_COUNT])
    for kind, write in (("encounters", files.write_encounters), ("codes", files.write_codes)):
        recorder.time_command(
            f"import_records {kind}", "import_records", kind, write(directory / "records.csv", added), STUDY
        )
    for rater in ("bystander", "colleague"):
        path = files.write_answers(
            directory / f"{rater}.csv", added[: round(RATED_FRACTION * recorder.size)], error_rate=0.01
        )
        recorder.time_command("import_labels", "import_labels", path, f"--rater={rater}", STUDY)

    operator = get_study_operator("Trial")
    actors = {
        name: get_member_actor(User.objects.get(username=name), operator.study.pk, Channel.PAGE)
        for name in ROLES_BY_USERNAME
    }
    open_round(operator, actors["bystander"], actors["colleague"], actors["blinded"])
    for _ in range(ROUND_RATING_COUNT):
        rate_next_chart(actors["bystander"])
        rate_next_chart(actors["colleague"], {PHENOTYPE_NAMES[0]: "present"})
    run_in_fork(partial(jobs.time_queued_jobs, recorder))
    _update_statistics()


def time_read_commands(recorder: Recorder) -> None:
    for table, format in [*((table, "csv") for table in EXPORTS), ("dataset", "xlsx")]:
        name = f"export {table}" + f" --format={format}" * (format != "csv")
        if recorder.is_selected("commands", name):
            recorder.time_command(name, *name.split(), STUDY, streams=True)
    if recorder.is_selected("commands", "serve"):
        environment = {"CHARTREVIEW_HOME": str(settings.HOME), "DATABASE_URL": os.environ["DATABASE_URL"]}
        with recorder.record("commands", "serve") as result:
            start = time.perf_counter()
            with Installation(recorder.directory, **environment).start_server():
                result.seconds = time.perf_counter() - start


def time_write_commands(recorder: Recorder, url_arguments: dict[str, Any]) -> None:
    directory = recorder.directory
    backup = recorder.directory / "whole.backup"
    for name, *arguments in (
        ("create_user", "newcomer", "--role=rater", "--token"),
        ("audit",),
        ("import_phenotypes", directory / "phenotypes.csv"),
        ("import_vocabulary", directory / "vocabulary.csv"),
        ("import_model", directory / "model.bundle"),
        ("train",),
    ):
        if recorder.is_selected("commands", name):
            recorder.time_command(name, name, *arguments, STUDY)
    if recorder.is_selected("commands", "recover_account"):
        recorder.time_command("recover_account", "recover_account", "colleague")
    if recorder.is_selected("commands", "export_model"):
        # Only a concept model may be exported. Activating it directly skips the scoring, which is not timed here.
        activate_model(
            actor=get_study_operator("Trial"), model=TrainedModel.objects.get(pk=url_arguments["concept_model"])
        )
        recorder.time_command(
            "export_model", "export_model", directory / "again.bundle", f"--phenotype={PHENOTYPE_NAMES[1]}", STUDY
        )
    if recorder.is_selected("commands", "backup"):
        recorder.time_command("backup", "backup", backup, streams=True)
        if recorder.is_selected("commands", "restore"):
            with _create_empty_database() as environment:
                recorder.time_command("restore", "restore", backup, streams=True, **environment)
        backup.unlink()


def report_untimed(recorder: Recorder) -> None:
    """A kind of job counts as timed if a command of its name ran it."""
    timed = {result.name for result in read_results(recorder.directory)}
    timed |= {prefix + name.split()[0] for name in timed for prefix in ("", "job ")}
    commands = [name for name, app in get_commands().items() if app.startswith(PROJECT_PACKAGES)]
    for name in {*commands, *(f"job {kind}" for kind in JOB_KINDS)} - timed - UNTIMED_REASONS.keys():
        with recorder.record("jobs" if name.startswith("job ") else "commands", name):
            raise NotTimedError("Nothing in benchmarks/everything runs it.")


def _update_statistics() -> None:
    """Do what PostgreSQL's autovacuum would do within a minute."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM ANALYZE")


@contextmanager
def _create_empty_database() -> Iterator[dict[str, str]]:
    with (
        tempfile.TemporaryDirectory() as data_directory,
        start_postgres() if os.environ["DATABASE_URL"] else nullcontext("") as url,
    ):
        yield {"CHARTREVIEW_HOME": data_directory, "DATABASE_URL": url}
