"""Creating a backup."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from chartreview.backups import archive, backup, tables
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Note
from tests.support import files, studies


def read_rows_by_table(path):
    _header, *records = archive.read_records(path)
    rows_by_table = {}
    for record in records:
        if isinstance(record, dict):
            rows = rows_by_table.setdefault(record["table"], [])
        else:
            rows.extend(record)
    return rows_by_table


def test_a_backup_is_a_consistent_snapshot_and_blocks_no_writer(labelled_operator, tmp_path, monkeypatch):
    def import_more_notes():
        studies.import_notes_csv(labelled_operator, files.build_notes_csv(range(80, 90)))
        connection.close()

    def import_then_read(model):
        if model is Note:
            with ThreadPoolExecutor() as executor:
                executor.submit(import_more_notes).result(timeout=30)
        return tables.read_row_batches(model)

    monkeypatch.setattr(backup, "read_row_batches", import_then_read)
    backup.create_backup(tmp_path / "backup")
    rows_by_table = read_rows_by_table(tmp_path / "backup")
    assert Note.objects.count() == 90
    assert (len(rows_by_table["notes.note"]), len(rows_by_table["notes.chart"])) == (80, 80)


def test_only_its_owner_can_read_a_backup(operator, tmp_path):
    backup.create_backup(tmp_path / "backup")
    assert (tmp_path / "backup").stat().st_mode & 0o777 == 0o600


def test_a_backup_is_audited(operator, tmp_path):
    backup.create_backup(tmp_path / "backup")
    assert operator.study.events.filter(action="study.backed_up").count() == 1


def test_a_file_that_is_not_a_backup_is_never_overwritten(operator, tmp_path):
    path = tmp_path / "notes.csv"
    path.write_text("original content")
    with pytest.raises(UserError, match="not a backup"):
        backup.create_backup(path)
    assert path.read_text() == "original content"
