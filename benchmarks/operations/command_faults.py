"""Faults that stop a command part of the way with SIGKILL, SIGTERM or SIGHUP, and then repeat it."""

import json
import signal
import sqlite3
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psycopg2

from benchmarks.operations import checks
from benchmarks.operations.database import Database
from benchmarks.operations.injections import IMPORT_STUDY_ID, NOTES_PER_IMPORT, POLL_SECONDS, Fault, Injector
from tests.support import files
from tests.support.installation import PROGRAM, Installation
from tests.support.servers import wait_until

SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)
MAX_ATTEMPTS = 10


def kill_import_command(injector: Injector) -> None:
    cluster = injector.cluster
    arguments = ("import_notes", "notes.csv", "--study", "Imports")
    has_rows = "id IN (SELECT job_id FROM notes_import WHERE id IN (SELECT source_id FROM notes_note))"
    condition = injector.rng.choice(["TRUE", has_rows, has_rows])
    for _ in _count_attempts():
        expected_count = injector.count_notes() + NOTES_PER_IMPORT
        (cluster.installation.directory / "notes.csv").write_bytes(
            files.build_notes_csv(injector.take_numbers(NOTES_PER_IMPORT))
        )
        if killed_job_id := _interrupt_job(injector, arguments, condition):
            break
    _run_command(cluster.installation, *arguments)
    assert injector.count_notes() == expected_count, f"Expected {expected_count} notes in study {IMPORT_STUDY_ID}."
    _assert_not_resumed(injector, killed_job_id)


def kill_train_command(injector: Injector) -> None:
    cluster = injector.cluster
    arguments = ("train", "--study", "Trial")
    has_model = "id IN (SELECT job_id FROM phenotyping_trainedmodel)"
    condition = injector.rng.choice(["TRUE", "has_committed", has_model])
    for _ in _count_attempts():
        if killed_job_id := _interrupt_job(injector, arguments, condition):
            break
    _run_command(cluster.installation, *arguments)
    repeated_job_id = cluster.fetch_value("SELECT max(id) FROM jobs_job WHERE kind = 'train'")
    active_job_ids = cluster.fetch_rows("SELECT DISTINCT job_id FROM phenotyping_trainedmodel WHERE active")
    assert active_job_ids == [(repeated_job_id,)], f"The active models are those of jobs {active_job_ids}."
    _assert_not_resumed(injector, killed_job_id)


def kill_backup_command(injector: Injector) -> None:
    cluster = injector.cluster
    path = _get_backup_path(injector)
    count_events = "SELECT count(*) FROM studies_auditevent WHERE action = 'study.backed_up'"
    for attempt_index in _count_attempts():
        event_count = cluster.fetch_value(count_events)
        delay = injector.rng.uniform(0, 0.3 / 2**attempt_index)
        has_started = lambda count=event_count: cluster.fetch_value(count_events) > count  # noqa: E731
        if _interrupt(injector, cluster.installation, ("backup", path), has_started, delay):
            break
    leftover_names = [entry.name for entry in path.parent.iterdir() if entry != path]
    assert not leftover_names, f"The killed backup left {leftover_names}."
    if path.exists():
        _count_backed_up_rows(path)  # which raises if the earlier backup is no longer whole
    _back_up(injector)


def kill_restore_command(injector: Injector) -> None:
    path = _get_backup_path(injector)
    if not path.exists():
        _back_up(injector)
    migration_count = injector.cluster.fetch_value("SELECT count(*) FROM django_migrations")
    while_migrating = f"SELECT count(*) >= {injector.rng.randrange(1, migration_count)} FROM django_migrations"
    while_loading = f"SELECT count(*) = {migration_count} FROM django_migrations"
    after_commit = "SELECT count(*) FROM studies_study"
    condition = injector.rng.choice([while_migrating, while_loading, after_commit])
    for _ in _count_attempts():
        with _create_empty_installation(injector) as (installation, database):
            if _interrupt(injector, installation, ("restore", path), lambda: _fetch_if_migrated(database, condition)):
                _assert_restore_is_audited(database)
                _run_command(installation, "restore", path)
                _assert_restore_is_audited(database)
                _assert_restored(injector, database, path)
                return


def _count_attempts() -> Iterator[int]:
    """A command can finish before its signal arrives. That is no fault, so it is started again."""
    yield from range(MAX_ATTEMPTS)
    raise AssertionError(f"The command finished before its signal {MAX_ATTEMPTS} times.")


def _interrupt(
    injector: Injector,
    installation: Installation,
    arguments: tuple[str | Path, ...],
    is_ready: Callable[[], object],
    delay: float = 0,
) -> bool:
    """Signal a new command `delay` seconds after `is_ready`. Return whether that stopped it."""
    signal_number = injector.rng.choice(SIGNALS)
    command = ["env", "--default-signal", PROGRAM, *arguments]  # or it would inherit the SIG_IGN of nohup
    with (
        injector.cluster.installation.log.open("a") as log,
        subprocess.Popen(command, env=installation.environment, cwd=installation.directory, stderr=log) as process,
    ):
        try:
            wait_until(
                lambda: process.poll() is not None or is_ready(), f"{arguments[0]}", timeout=300, interval=POLL_SECONDS
            )
            time.sleep(delay)
        finally:
            process.send_signal(signal_number)
    assert process.returncode in (0, -signal_number, 128 + signal_number), f"Exit status {process.returncode}."
    return process.returncode != 0


def _interrupt_job(injector: Injector, arguments: tuple[str, ...], condition: str) -> int | None:
    """Return the ID of the command's job, if the signal stopped the command while that job met `condition`."""
    cluster = injector.cluster
    last_job_id = cluster.fetch_value("SELECT max(id) FROM jobs_job")
    new_job = f"SELECT id FROM jobs_job WHERE id > {last_job_id} AND command_id IS NOT NULL"
    was_stopped = _interrupt(
        injector, cluster.installation, arguments, lambda: cluster.fetch_value(f"{new_job} AND {condition}")
    )
    job_id: int | None = cluster.fetch_value(f"{new_job} AND state <> 'done'")
    return job_id if was_stopped else None


def _run_command(installation: Installation, *arguments: str | Path) -> None:
    result = installation.run_command(*arguments)
    assert result.returncode == 0, f"{arguments[0]} failed: {result.stderr}"


def _assert_not_resumed(injector: Injector, job_id: int | None) -> None:
    [(state, attempts)] = injector.cluster.fetch_rows(f"SELECT state, attempts FROM jobs_job WHERE id = {job_id}")
    assert (state, attempts <= 1) == ("cancelled", True), f"Job {job_id} is {state} after {attempts} attempts."


def _get_backup_path(injector: Injector) -> Path:
    directory: Path = injector.cluster.installation.directory / "backups"
    directory.mkdir(exist_ok=True)
    return directory / "backup"


def _back_up(injector: Injector) -> None:
    injector.backed_up_ratings = injector.traffic.confirmed
    path = _get_backup_path(injector)
    _run_command(injector.cluster.installation, "backup", path)
    note_count = injector.cluster.fetch_value("SELECT count(*) FROM notes_note")
    assert _count_backed_up_rows(path)["notes.note"] == note_count, f"Expected {note_count} notes in the backup."


def _count_backed_up_rows(path: Path) -> dict[str, int]:
    row_counts: dict[str, int] = {}
    table_name = ""
    with zstd.open(path, "rt", encoding="utf-8", newline="\n") as lines:
        for record in map(json.loads, lines):
            if isinstance(record, list):
                row_counts[table_name] = row_counts.get(table_name, 0) + len(record)
            else:
                table_name = record.get("table", "")
    return row_counts


@contextmanager
def _create_empty_installation(injector: Injector) -> Iterator[tuple[Installation, Database]]:
    cluster = injector.cluster
    with ExitStack() as cleanup:
        directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=cluster.installation.directory)))
        if cluster.postgres:
            url = f"{cluster.postgres.url.rpartition('/')[0]}/restored"
            cluster.fetch_rows("CREATE DATABASE restored")
            cleanup.callback(cluster.fetch_rows, "DROP DATABASE restored WITH (FORCE)")
            installation = Installation(directory, DATABASE_URL=url)
            database = Database(url)
        else:
            (directory / "home").mkdir()
            installation = Installation(directory, migrated=False)
            database = Database(directory / "home" / "chartreview.sqlite3")
            database.fetch_rows("PRAGMA journal_mode=WAL")  # or polling could make the command's own switch fail
        cleanup.callback(database.close)
        yield installation, database


def _fetch_if_migrated(database: Database, statement: str) -> object:
    """Return 0 while the table does not exist."""
    try:
        return database.fetch_value(statement)
    except sqlite3.OperationalError, psycopg2.ProgrammingError:
        return 0


def _assert_restore_is_audited(database: Database) -> None:
    study_count = _fetch_if_migrated(database, "SELECT count(*) FROM studies_study")
    event_count = _fetch_if_migrated(
        database, "SELECT count(*) FROM studies_auditevent WHERE action = 'study.restored'"
    )
    assert study_count == event_count, f"{study_count} studies have {event_count} study.restored events."


def _assert_restored(injector: Injector, database: Database, path: Path) -> None:
    row_counts = _count_backed_up_rows(path)
    for table_name in (
        "notes.note",
        "notes.chart",
        "annotations.rating",
        "annotations.label",
        "phenotyping.modelartifact",
    ):
        row_count = database.fetch_value(f"SELECT count(*) FROM {table_name.replace('.', '_')}")
        assert row_count == row_counts.get(table_name, 0), f"{table_name} has {row_count} rows, unlike the backup."
    findings = list(checks.find_lost_ratings(database.fetch_rows, injector.backed_up_ratings))
    assert not findings, findings[0]


FAULTS = [
    Fault(kill_import_command, weight=3),
    Fault(kill_train_command),
    Fault(kill_backup_command, weight=4),
    Fault(kill_restore_command),
]
