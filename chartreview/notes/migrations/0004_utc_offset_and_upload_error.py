"""A note's UTC offset has a table of its own, so that `text` stays the last column of `Note`."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("notes", "0003_skipped_column_last"),
    ]

    operations = [
        migrations.CreateModel(
            name="NoteOffset",
            fields=[
                (
                    "note",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="offset",
                        serialize=False,
                        to="notes.note",
                    ),
                ),
                ("minutes", models.SmallIntegerField(help_text="Timestamp.utc_offset.")),
            ],
        ),
        migrations.AddField(
            model_name="upload",
            name="error",
            field=models.TextField(blank=True, db_default="", help_text="Why its last import failed."),
        ),
        migrations.AlterField(
            model_name="note",
            name="written_at",
            field=models.DateTimeField(help_text="Timestamp.local: the clock time that the file gave.", null=True),
        ),
    ]
