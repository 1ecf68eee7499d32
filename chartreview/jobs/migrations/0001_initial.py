import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=300, unique=True)),
                ("machine", models.CharField(blank=True, max_length=300)),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=30)),
                ("arguments", models.JSONField(default=dict)),
                ("lane", models.CharField(help_text="A study's jobs in one lane run one at a time.", max_length=60)),
                (
                    "via",
                    models.CharField(choices=[("page", "Page"), ("api", "API"), ("command", "Command")], max_length=10),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("token", models.UUIDField(help_text="Names the one run that may write for this job.", null=True)),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="When the lease ends or, if queued, when to send the message again."
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("worker", models.CharField(blank=True, help_text="The process that took it last.", max_length=300)),
                ("stage", models.CharField(blank=True, max_length=200)),
                ("progress", models.FloatField(default=0)),
                ("curve", models.JSONField(default=list, help_text="The training loss so far.")),
                ("report", models.JSONField(default=list, help_text="What happened, in sentences.")),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
                (
                    "parent",
                    models.ForeignKey(
                        help_text="The job it helps.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="helpers",
                        to="jobs.job",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="studies.study"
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
            ],
        ),
        migrations.CreateModel(
            name="Part",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "taken_by",
                    models.UUIDField(
                        help_text="The token of a run. It is free again once no job holds that.", null=True
                    ),
                ),
                ("done", models.BooleanField(default=False)),
                ("arguments", models.JSONField()),
                (
                    "job",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="parts", to="jobs.job"),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="StagedChunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="chunks", to="jobs.job"
                    ),
                ),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state", "running")), fields=("study", "lane"), name="one_running_job_a_lane"
            ),
        ),
    ]
