"""Which tables a backup contains, and what a restore assumes about them."""

import pytest
from django.apps import apps
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from chartreview.backups import tables
from chartreview.notes.models import Note

EXCLUDED_TABLE_NAMES = {
    "django_migrations",
    "django_session",
    "jobs_worker",
    "studies_attempt",
    "studies_formsubmission",
}
FIELDS_USED_BY_RESTORE = {
    tables.STUDY_LABEL: {"id"},
    tables.AUDIT_EVENT_LABEL: {"study", "via", "action", "detail"},
    tables.JOB_LABEL: {"state", "token", "due_at"},
}


def test_a_backup_contains_every_table_except_transient_state_and_the_search_index(operator):
    backup_table_names = {model._meta.db_table for model in tables.get_backup_models(apps).values()}
    table_names = {name for name in connection.introspection.table_names() if not name.startswith("search_")}
    assert table_names - backup_table_names == EXCLUDED_TABLE_NAMES


@pytest.mark.parametrize(("label", "field_names"), FIELDS_USED_BY_RESTORE.items())
def test_the_labels_and_fields_that_a_restore_uses_exist_after_every_migration(label, field_names):
    """A backup can come from any release, so a restore must find them in each historical schema."""
    app_label, model_name = label.split(".")
    loader = MigrationLoader(connection=None)
    for migration_key in loader.graph.nodes:
        if migration_key[0] == app_label:
            model_state = loader.project_state(migration_key).models[app_label, model_name]
            assert field_names <= set(model_state.fields), migration_key


def test_the_batch_size_adapts_to_large_rows(labelled_operator, monkeypatch):
    monkeypatch.setattr(tables, "MAX_BATCH_CHARACTERS", 2000)
    batch_sizes = [len(batch) for batch in tables.read_row_batches(Note)]
    assert sum(batch_sizes) == 80
    assert 1 < max(batch_sizes) < 10
