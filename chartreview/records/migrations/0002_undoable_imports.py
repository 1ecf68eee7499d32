import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("notes", "0002_undoable_imports"),
        ("records", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="fact",
            name="source",
            field=models.ForeignKey(
                help_text="Null if from an earlier release.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="facts",
                to="notes.import",
            ),
        ),
        migrations.CreateModel(
            name="RepeatedFact",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "fact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="repeats", to="records.fact"
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="repeated_facts", to="notes.import"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RosterEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "details",
                    models.JSONField(help_text="The fields of EncounterDetails that the file had columns for."),
                ),
                (
                    "encounter",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="roster_entries",
                        to="records.encounter",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        help_text="Null if from an earlier release.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="roster_entries",
                        to="notes.import",
                    ),
                ),
            ],
        ),
    ]
