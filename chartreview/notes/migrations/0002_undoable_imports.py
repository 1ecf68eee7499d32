import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("notes", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ImportWithoutPatients",
            fields=[
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="without_patients",
                        serialize=False,
                        to="notes.import",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="patient",
            name="default_split",
            field=models.CharField(
                blank=True,
                choices=[("train", "Train"), ("test", "Test")],
                db_default="",
                help_text="The split that an assignment overrode.",
                max_length=5,
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="choices",
            field=models.JSONField(default=dict, help_text="The corrections and options last entered in its preview."),
        ),
        migrations.AlterField(
            model_name="import",
            name="content",
            field=models.CharField(
                choices=[
                    ("notes", "Notes"),
                    ("labels", "Labels"),
                    ("encounters", "Encounters"),
                    ("codes", "Codes"),
                    ("results", "Results"),
                    ("medications", "Medications"),
                    ("vocabulary", "Vocabulary"),
                ],
                default="notes",
                max_length=20,
            ),
        ),
        migrations.AlterField(
            model_name="patient",
            name="split_is_final",
            field=models.BooleanField(default=False, help_text="The patient was drawn, trained on or tested."),
        ),
        migrations.AlterField(
            model_name="upload",
            name="content",
            field=models.CharField(
                choices=[
                    ("notes", "Notes"),
                    ("labels", "Labels"),
                    ("encounters", "Encounters"),
                    ("codes", "Codes"),
                    ("results", "Results"),
                    ("medications", "Medications"),
                    ("vocabulary", "Vocabulary"),
                ],
                max_length=20,
            ),
        ),
        migrations.CreateModel(
            name="SplitAssignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("split", models.CharField(choices=[("train", "Train"), ("test", "Test")], max_length=5)),
                (
                    "chart",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="split_assignments",
                        to="notes.chart",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        help_text="The file that named the split. Null if the split was final when the chart changed its patient.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="split_assignments",
                        to="notes.import",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("chart", "source"), name="unique_split_assignment")],
            },
        ),
    ]
