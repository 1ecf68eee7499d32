"""SQLite rebuilds a table with the altered column last, which is where the bulky `skipped` belongs."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("notes", "0002_undoable_imports")]

    operations = [
        migrations.AlterField(
            model_name="import",
            name="skipped",
            field=models.JSONField(db_default={}, default=dict, help_text="The runs of a SkippedRows."),
        ),
    ]
