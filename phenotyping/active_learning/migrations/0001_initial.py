import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("annotations", "0001_initial"),
        ("jobs", "0001_initial"),
        ("phenotyping", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="LearningCurve",
            fields=[
                (
                    "model",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="curve",
                        serialize=False,
                        to="phenotyping.trainedmodel",
                    ),
                ),
                (
                    "points",
                    models.JSONField(help_text="Each the labels, the cases among them, and the average precision."),
                ),
                (
                    "gain",
                    models.JSONField(help_text="In average precision, from half of the labels to all.", null=True),
                ),
                (
                    "picked",
                    models.PositiveIntegerField(
                        help_text="Of the charts that it was measured on, those not drawn at random."
                    ),
                ),
                ("made_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="Steering",
            fields=[
                (
                    "round",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="steering",
                        serialize=False,
                        to="annotations.round",
                    ),
                ),
                (
                    "charts_to_go",
                    models.IntegerField(default=0, help_text="How many more must be settled before it picks again."),
                ),
                (
                    "job",
                    models.ForeignKey(
                        help_text="Its latest picking.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                ("phenotypes", models.ManyToManyField(related_name="+", to="annotations.phenotype")),
            ],
        ),
    ]
