"""What must hold for every table."""

from django.apps import apps
from django.core.management import call_command
from django.db import connection, models

from chartreview.notes.models import Import, Note


def test_the_migrations_describe_the_models(transactional_db):
    call_command("makemigrations", check=True, dry_run=True)


def test_large_columns_come_last(transactional_db):
    """SQLite reads past a large value to reach a later column, and `makemigrations` puts foreign keys last."""
    large_columns = {Note: {"text"}, Import: {"skipped"}}
    for model in apps.get_models():
        if binary_columns := {
            field.column for field in model._meta.local_fields if isinstance(field, models.BinaryField)
        }:
            large_columns[model] = binary_columns
    with connection.cursor() as cursor:
        for model, names in large_columns.items():
            columns = connection.introspection.get_table_description(cursor, model._meta.db_table)
            assert {column.name for column in columns[-len(names) :]} == names, model
