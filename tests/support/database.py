"""Creates, empties and refills the database of in-process tests, in far less time than Django's test runner takes."""

import os
from contextlib import closing, contextmanager

import psycopg2
from django.apps import apps
from django.db import connection, transaction

from chartreview.lib.db.bulk import insert_rows
from tests.support import database_templates

TABLES_FILLED_BY_MIGRATIONS = ("auth_permission", "django_content_type")
CLEAR_SEARCH_INDEX = {
    "sqlite": "INSERT INTO search_words (search_words) VALUES ('delete-all')",
    "postgresql": "DELETE FROM search_words",
}


def create_database():
    """Point Django's connection at a copy of the migrated template that belongs to this process."""
    options = connection.settings_dict
    if connection.vendor == "sqlite":
        database_templates.copy_sqlite_template(options["NAME"])
        return
    name = f"test_{os.getpid()}"
    # PostgreSQL copies a database only while no other session is connected to it.
    with closing(psycopg2.connect(os.environ["TEST_DATABASE_URL"], dbname="template1")) as maintenance_connection:
        maintenance_connection.autocommit = True
        maintenance_connection.cursor().execute(f"CREATE DATABASE {name} TEMPLATE {options['NAME']}")
    options["NAME"] = name


def delete_all_rows():
    """Empty every table. Sequences keep their values, so no later test reuses a primary key."""
    with transaction.atomic(), connection.cursor() as cursor, _disable_triggers(cursor):
        for _, table in _list_tables():
            cursor.execute(f"DELETE FROM {table}")
        cursor.execute(CLEAR_SEARCH_INDEX[connection.vendor])


def dump_rows():
    """Return the rows of every table except the search index, in the form that `restore_rows` takes."""
    dump = []
    with connection.cursor() as cursor:
        for model, table in _list_tables():
            cursor.execute(f"SELECT * FROM {table}")
            columns = [column[0] for column in cursor.description]
            dump.append((model, columns, cursor.fetchall()))
    return dump


@transaction.atomic
def restore_rows(dump):
    for model, columns, rows in dump:
        insert_rows(model, columns, rows)


@contextmanager
def _disable_triggers(cursor):
    """Disable triggers within the current transaction, because those of the audit trail reject a DELETE."""
    if connection.vendor == "postgresql":
        cursor.execute("SET LOCAL session_replication_role = replica")
        yield
        return
    triggers = cursor.execute("SELECT name, sql FROM sqlite_master WHERE type = 'trigger'").fetchall()
    for name, _ in triggers:
        cursor.execute(f"DROP TRIGGER {name}")
    yield
    for _, definition in triggers:
        cursor.execute(definition)


def _list_tables():
    for model in apps.get_models(include_auto_created=True):
        if model._meta.db_table not in TABLES_FILLED_BY_MIGRATIONS:
            yield model, connection.ops.quote_name(model._meta.db_table)
