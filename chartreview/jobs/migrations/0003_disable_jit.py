from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def disable_jit(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """A transaction pooler runs queries in sessions that `configure_session` never saw, so the default changes too."""
    if schema_editor.connection.vendor == "postgresql":
        with schema_editor.connection.cursor() as cursor:
            cursor.execute("SELECT quote_ident(current_database())")
            [database_name] = cursor.fetchone()
            cursor.execute(f"ALTER ROLE CURRENT_USER IN DATABASE {database_name} SET jit = off")


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_command_jobs")]

    operations = [migrations.RunPython(disable_jit, migrations.RunPython.noop)]
