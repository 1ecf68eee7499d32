import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "content",
                    models.CharField(
                        choices=[("notes", "Notes"), ("labels", "Labels")], default="notes", max_length=10
                    ),
                ),
                ("format", models.CharField(blank=True, max_length=100)),
                ("report", models.JSONField(default=list, help_text="What happened, in sentences.")),
                ("finished", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "job",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="imports", to="studies.study"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("skipped", models.JSONField(default=dict, help_text="The runs of a SkippedRows.")),
            ],
        ),
        migrations.CreateModel(
            name="Patient",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("external_id", models.CharField(max_length=200)),
                ("split", models.CharField(choices=[("train", "Train"), ("test", "Test")], max_length=5)),
                (
                    "split_is_final",
                    models.BooleanField(default=False, help_text="A file named it, or a model was trained by it."),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="patients",
                        to="studies.study",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Chart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("external_id", models.CharField(max_length=200)),
                ("last_note_id", models.BigIntegerField(default=0)),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="studies.study"
                    ),
                ),
                (
                    "patient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="charts", to="notes.patient"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("content", models.CharField(choices=[("notes", "Notes"), ("labels", "Labels")], max_length=10)),
                ("path", models.TextField(blank=True, help_text="Set if it lies in the server's import folder.")),
                ("size", models.BigIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "job",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.CASCADE, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="uploads", to="studies.study"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="UploadChunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("start", models.BigIntegerField()),
                (
                    "upload",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="notes.upload",
                    ),
                ),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("external_id", models.CharField(max_length=200)),
                ("encounter_id", models.CharField(blank=True, db_default="", max_length=200)),
                ("note_type", models.CharField(blank=True, db_default="", max_length=200)),
                (
                    "written_at",
                    models.DateTimeField(help_text="As the file gave it, read as UTC if it named no zone.", null=True),
                ),
                ("digest", models.CharField(db_index=True, max_length=32)),
                ("length", models.PositiveIntegerField()),
                (
                    "chart",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="notes.chart",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="notes.import",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="studies.study",
                    ),
                ),
                ("attributes", models.JSONField(default=dict)),
                ("text", models.TextField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["study", "id", "chart", "length"], name="notes_by_study"),
                    models.Index(fields=["chart", "id", "length", "encounter_id"], name="notes_by_chart"),
                    models.Index(fields=["source", "chart"], name="notes_by_source"),
                    models.Index(fields=["study", "note_type", "encounter_id", "chart"], name="notes_by_type"),
                ],
                "constraints": [models.UniqueConstraint(fields=("study", "external_id"), name="one_note_an_id")],
            },
        ),
        migrations.AddConstraint(
            model_name="patient",
            constraint=models.UniqueConstraint(fields=("study", "external_id"), name="one_patient_an_id"),
        ),
        migrations.AddConstraint(
            model_name="chart",
            constraint=models.UniqueConstraint(fields=("study", "external_id"), name="one_chart_an_id"),
        ),
        migrations.AddConstraint(
            model_name="uploadchunk",
            constraint=models.UniqueConstraint(fields=("upload", "start"), name="one_chunk_a_place"),
        ),
    ]
