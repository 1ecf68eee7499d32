"""Restoration of a backup: migrate to its schema, load its rows in one transaction, and apply the later migrations.

Until that last step only historical models are used, so renaming a model or field does not affect older backups.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.apps import apps
from django.apps.registry import Apps
from django.db import DataError, IntegrityError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models.functions import Now

from chartreview.backups import archive
from chartreview.backups.backup import FORMAT_VERSION
from chartreview.backups.sequences import set_sequence_value
from chartreview.backups.tables import (
    AUDIT_EVENT_LABEL,
    JOB_LABEL,
    MIGRATION_POPULATED_LABELS,
    STUDY_LABEL,
    ModelClass,
    get_backup_models,
    write_rows,
)
from chartreview.jobs.foreground import run_in_foreground
from chartreview.jobs.models import UNFINISHED_STATES, Job, JobState
from chartreview.jobs.recovery import cancel_orphaned_jobs
from chartreview.lib.db.migrator import apply_pending_migrations, hold_migration_lock, make_migrations_crash_safe
from chartreview.lib.db.postgresql import update_planner_statistics
from chartreview.lib.exceptions import UserError
from chartreview.lib.gc_tuning import pause_garbage_collection
from chartreview.notes.search.actions import request_indexing
from chartreview.notes.search.jobs import INDEX_NOTES_JOB
from chartreview.studies.access import build_operator
from chartreview.studies.models import Channel, Study

RESTORED_ACTION = "study.restored"

type MigrationKeys = set[tuple[str, str]]
type ModelsByLabel = dict[str, ModelClass]


def restore_backup(path: Path) -> str:
    """Load the backup at `path` into an empty database, and return when it was made.

    Repeating a restore that was killed after its commit completes it.
    """
    records = archive.read_records(path)
    header = next(records)
    migration_keys = {(app_label, name) for app_label, name in header.get("migrations", ())}
    event_detail = {"made_at": header["made_at"], "checksum": archive.read_checksum(path)[:16]}
    with hold_migration_lock(), make_migrations_crash_safe() as progress_callback:
        executor = MigrationExecutor(connection, progress_callback)
        if header["format"] > FORMAT_VERSION or not migration_keys.issubset(executor.loader.graph.nodes):
            raise UserError(f"Release {header['release']} made this backup. Upgrade to it, or a later one, first.")
        existing_models = _get_existing_models(executor)
        if not _is_already_loaded(existing_models, event_detail):
            _require_empty_database(existing_models)
            historical_apps = _apply_migrations(executor, migration_keys)
            _load_records(get_backup_models(historical_apps), records, event_detail)
    apply_pending_migrations()
    update_planner_statistics(*get_backup_models(apps).values())
    cancel_orphaned_jobs()
    _rebuild_search_index()
    return str(header["made_at"])


def _get_applied_migrations(executor: MigrationExecutor) -> MigrationKeys:
    return set(executor.loader.applied_migrations) & set(executor.loader.graph.nodes)


def _get_existing_models(executor: MigrationExecutor) -> ModelsByLabel:
    """Return the historical models whose tables the database has at present."""
    applied_keys = _get_applied_migrations(executor)
    if not applied_keys:
        return {}
    return get_backup_models(executor.loader.project_state(list(applied_keys)).apps)


def _is_already_loaded(models: ModelsByLabel, event_detail: dict[str, str]) -> bool:
    """Return whether the last audit event, apart from those of the restore's own jobs, is this backup's restore."""
    if AUDIT_EVENT_LABEL not in models:
        return False
    events = models[AUDIT_EVENT_LABEL]._base_manager.exclude(action__startswith="job.", via=Channel.COMMAND)
    return events.order_by("pk").values_list("action", "detail").last() == (RESTORED_ACTION, event_detail)


def _require_empty_database(models: ModelsByLabel) -> None:
    if any(model._base_manager.exists() for label, model in models.items() if label not in MIGRATION_POPULATED_LABELS):
        raise UserError(
            "This database is in use, and restoring never overwrites. "
            "Point CHARTREVIEW_HOME at a new folder, or DATABASE_URL at an empty database."
        )


def _apply_migrations(executor: MigrationExecutor, migration_keys: MigrationKeys) -> Apps:
    """Apply exactly the migrations in `migration_keys`, and return the resulting historical models."""
    if not _get_applied_migrations(executor).issubset(migration_keys):
        raise UserError(
            "This backup is from an earlier release, so it needs a database that has never been used. "
            "Restore it into a new data folder or database before any other command runs there."
        )
    full_plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    plan = [
        (migration, is_backwards)
        for migration, is_backwards in full_plan
        if (migration.app_label, migration.name) in migration_keys
    ]
    with pause_garbage_collection():
        return executor.migrate(None, plan).apps


def _load_records(models: ModelsByLabel, records: Iterator[Any], event_detail: dict[str, str]) -> None:
    """Load every table in one transaction. Foreign keys are checked at the commit, so any order of tables works."""
    label = ""
    columns: list[str] = []
    try:
        with transaction.atomic():
            for label in MIGRATION_POPULATED_LABELS:
                models[label]._base_manager.all().delete()
            for record in records:
                if isinstance(record, list):
                    write_rows(models[label], columns, record)
                    continue
                label = record["table"]
                columns = record["columns"]
                if record["last_key"]:
                    set_sequence_value(models[label], record["last_key"])
            label = ""  # An error at the commit can concern any table.
            _record_restore_events(models, event_detail)
            _expire_leases(models[JOB_LABEL])
    except (DataError, IntegrityError, ValueError) as error:
        # The database's own message would quote the row.
        table = label or "one of its tables"
        raise UserError(
            f"This database refused a row of {table} ({type(error).__name__}). Nothing was restored."
        ) from error


def _record_restore_events(models: ModelsByLabel, event_detail: dict[str, str]) -> None:
    """Write the audit events through the historical models, since `record_event` needs the current schema."""
    study_ids = list(models[STUDY_LABEL]._base_manager.values_list("pk", flat=True))
    for study_id in study_ids or [None]:
        models[AUDIT_EVENT_LABEL]._base_manager.create(
            study_id=study_id, via=Channel.COMMAND, action=RESTORED_ACTION, detail=event_detail
        )


def _expire_leases(job_model: ModelClass) -> None:
    """Requeue the unfinished jobs, which no process is running. Those of commands are later cancelled as orphans."""
    unfinished_jobs = job_model._base_manager.filter(state__in=UNFINISHED_STATES)
    unfinished_jobs.update(state=JobState.QUEUED, token=None, due_at=Now())


def _rebuild_search_index() -> None:
    for study in Study.objects.all():
        request_indexing(build_operator(study))
    for job in Job.objects.filter(kind=INDEX_NOTES_JOB.name, state=JobState.QUEUED):
        run_in_foreground(job, quiet=True)
