import uuid

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

FOREGROUND_KINDS = ["import_notes", "import_records", "import_vocabulary", "import_model", "train"]


def backfill_jobs(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    unfinished_jobs = apps.get_model("jobs", "Job").objects.filter(state__in=["queued", "running"])
    # No process holds this ID, so the jobs that killed commands left are cancelled once their leases have expired.
    unfinished_jobs.filter(via="command", kind__in=FOREGROUND_KINDS).update(command_id=uuid.uuid4())
    unfinished_jobs.exclude(started_at=None).update(has_committed=True)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="job",
            name="command_id",
            field=models.UUIDField(
                null=True, help_text="The command process that owns the job. No other runs it, and it ends with that."
            ),
        ),
        migrations.AddField(
            model_name="job",
            name="has_committed",
            field=models.BooleanField(
                db_default=False, default=False, help_text="Whether a run has committed a transaction."
            ),
        ),
        migrations.RunPython(backfill_jobs, migrations.RunPython.noop),
    ]
