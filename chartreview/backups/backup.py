"""Creation of a backup.

The first record is a header that lists the applied migrations. Each table then has one record (a dict) that describes
it, followed by its rows in batches (lists).
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from django.apps import apps
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone

from chartreview.backups import archive
from chartreview.backups.sequences import get_sequence_value
from chartreview.backups.tables import get_backup_models, get_fields_by_column, read_row_batches
from chartreview.lib.exceptions import UserError
from chartreview.studies.access import build_operator
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import AuditEvent, Study

FORMAT_VERSION = 1


def create_backup(path: Path) -> None:
    """Write a consistent snapshot of the database to `path`, which may replace only an earlier backup."""
    if not path.parent.is_dir():
        raise UserError(f"There is no folder {path.parent}.")
    if path.exists() and not _is_replaceable(path):
        raise UserError(f"{path} exists and is not a backup, so it was left alone.")
    if not AuditEvent.objects.exists():
        raise UserError("This database is empty. Check CHARTREVIEW_HOME and DATABASE_URL.")
    # The events come first, so that no backup exists without them, and the backup contains them.
    for study in Study.objects.all():
        record_event(build_operator(study), "study.backed_up")
    with _open_snapshot():
        archive.write_records(path, _generate_records())


def _is_replaceable(path: Path) -> bool:
    return path.is_file() and (path.stat().st_size == 0 or archive.is_backup(path))


@contextmanager
def _open_snapshot() -> Iterator[None]:
    """Run the block in a read-only transaction that blocks no writer. On SQLite, `atomic` takes the write lock."""
    sql = "BEGIN DEFERRED" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    with connection.cursor() as cursor:
        cursor.execute(sql)
    try:
        yield
    finally:
        connection.close()


def _generate_records() -> Iterator[Any]:
    yield {
        "format": FORMAT_VERSION,
        "release": version("chartreview"),
        "made_at": timezone.now().isoformat(timespec="seconds"),
        "migrations": sorted(MigrationRecorder(connection).applied_migrations()),
    }
    for label, model in get_backup_models(apps).items():
        yield {"table": label, "columns": list(get_fields_by_column(model)), "last_key": get_sequence_value(model)}
        yield from read_row_batches(model)
