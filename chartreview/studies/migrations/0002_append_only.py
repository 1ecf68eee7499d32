"""Creates the triggers that reject every change to the audit trail.

One change is allowed: when a study is erased, its events stay and their `study_id` becomes null.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

ROW_TRIGGERS = {
    "events_stay": "BEFORE DELETE ON studies_auditevent FOR EACH ROW",
    "events_keep_content": (
        'BEFORE UPDATE OF id, "at", user_id, via, address, action, detail ON studies_auditevent FOR EACH ROW'
    ),
    "events_keep_study": "BEFORE UPDATE OF study_id ON studies_auditevent FOR EACH ROW WHEN (NEW.study_id IS NOT NULL)",
    "audited_charts_stay": "BEFORE DELETE ON studies_auditedchart FOR EACH ROW",
    "audited_charts_keep_content": "BEFORE UPDATE ON studies_auditedchart FOR EACH ROW",
}
SQLITE_ACTION = "BEGIN SELECT RAISE(ABORT, 'The audit trail is append-only.'); END"
POSTGRESQL_ACTION = "EXECUTE FUNCTION refuse_audit_change()"

CREATE_STATEMENTS = {
    "sqlite": [f"CREATE TRIGGER {name} {event} {SQLITE_ACTION}" for name, event in ROW_TRIGGERS.items()],
    "postgresql": [
        "CREATE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = 'The audit trail is append-only.'; END $$",
        f"CREATE TRIGGER never_emptied BEFORE TRUNCATE ON studies_auditevent {POSTGRESQL_ACTION}",
        f"CREATE TRIGGER never_emptied BEFORE TRUNCATE ON studies_auditedchart {POSTGRESQL_ACTION}",
        *(f"CREATE TRIGGER {name} {event} {POSTGRESQL_ACTION}" for name, event in ROW_TRIGGERS.items()),
    ],
}
DROP_STATEMENTS = {
    "sqlite": [f"DROP TRIGGER IF EXISTS {name}" for name in ROW_TRIGGERS],
    "postgresql": ["DROP FUNCTION IF EXISTS refuse_audit_change() CASCADE"],
}


def execute_statements(connection: BaseDatabaseWrapper, statements_by_vendor: dict[str, list[str]]) -> None:
    with connection.cursor() as cursor:
        for statement in statements_by_vendor[connection.vendor]:
            cursor.execute(statement)


def create_triggers(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    execute_statements(editor.connection, DROP_STATEMENTS)
    execute_statements(editor.connection, CREATE_STATEMENTS)


def drop_triggers(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    execute_statements(editor.connection, DROP_STATEMENTS)


class Migration(migrations.Migration):
    dependencies = [("studies", "0001_initial")]
    operations = [migrations.RunPython(create_triggers, drop_triggers)]
