"""Drops and creates the audit trail's append-only triggers, for code that rebuilds or empties its tables."""

from importlib import import_module

from django.db.backends.base.base import BaseDatabaseWrapper

# The SQL is frozen in its migration. To change the triggers, write a new migration and name it here.
_migration = import_module("chartreview.studies.migrations.0002_append_only")


def create_append_only_triggers(connection: BaseDatabaseWrapper) -> None:
    """Create the triggers, replacing any that exist."""
    drop_append_only_triggers(connection)
    _migration.execute_statements(connection, _migration.CREATE_STATEMENTS)


def drop_append_only_triggers(connection: BaseDatabaseWrapper) -> None:
    _migration.execute_statements(connection, _migration.DROP_STATEMENTS)
