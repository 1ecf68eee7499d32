"""Adds the tables and columns that 0004 fills.

The schema and data steps are separate migrations, because PostgreSQL cannot alter a table with pending trigger events.
"""

from typing import Any

from django.db import migrations, models


def build_target_fields() -> list[tuple[str, Any]]:
    return [
        (
            "target_metric",
            models.CharField(blank=True, db_default="", default="", help_text="Empty if unset.", max_length=20),
        ),
        ("target_value", models.FloatField(null=True)),
    ]


def build_phenotype_primary_key(related_name: str) -> Any:
    return models.OneToOneField(
        "annotations.phenotype", models.CASCADE, primary_key=True, related_name=related_name, serialize=False
    )


class Migration(migrations.Migration):
    dependencies = [("phenotyping", "0002_trial_last_label")]

    operations = [
        *(migrations.AddField("trainedmodel", name, field) for name, field in build_target_fields()),
        migrations.CreateModel(
            "TrainingConfiguration",
            [
                *build_target_fields(),
                ("phenotype", build_phenotype_primary_key("training_configuration")),
                ("kind", models.CharField(default="cnn", max_length=30)),
                ("input", models.CharField(default="words", max_length=30)),
                (
                    "overrides",
                    models.JSONField(default=dict, help_text="The settings that the admin specified, as text."),
                ),
                ("note_scope", models.JSONField(default=dict)),
                (
                    "trial_count",
                    models.PositiveSmallIntegerField(default=1, help_text="The size of the random search."),
                ),
                ("seed", models.BigIntegerField(default=0)),
            ],
            options={"abstract": False},
        ),
        migrations.CreateModel(
            "ModelVersionCounter",
            [("phenotype", build_phenotype_primary_key("+")), ("last_version", models.PositiveIntegerField(default=0))],
        ),
        migrations.AddField(
            "look",
            "phenotype",
            models.ForeignKey("annotations.phenotype", models.CASCADE, null=True, related_name="evaluations"),
        ),
        migrations.AddField("look", "model_version", models.PositiveIntegerField(null=True)),
        migrations.AddField("look", "model_title", models.CharField(blank=True, max_length=300)),
        migrations.AddField(
            "look",
            "definition",
            models.ForeignKey(
                "annotations.definition",
                models.RESTRICT,
                help_text="The one in force for the test labels.",
                null=True,
                related_name="+",
            ),
        ),
        migrations.AddField(
            "look",
            "chart_count",
            models.PositiveIntegerField(help_text="Includes charts that were deleted later.", null=True),
        ),
        migrations.AlterField(
            "look",
            "model",
            models.ForeignKey("phenotyping.trainedmodel", models.SET_NULL, null=True, related_name="looks"),
        ),
        migrations.AlterField("look", "threshold", models.FloatField(null=True)),
        migrations.CreateModel(
            "EvaluatedChart",
            [
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("evaluation", models.ForeignKey("phenotyping.look", models.CASCADE, related_name="charts")),
                ("chart", models.ForeignKey("notes.chart", models.CASCADE, related_name="+")),
                ("positive", models.BooleanField()),
                ("probability", models.FloatField()),
                ("weight", models.FloatField(help_text="The inverse of the chart's sampling probability.")),
            ],
        ),
    ]
