"""Gives the evaluation models their standard names, and adds the stored metrics of a test-set evaluation."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("phenotyping", "0010_rename_artifact_and_metrics")]

    operations = [
        migrations.RenameModel("Look", "TestSetEvaluation"),
        migrations.RenameModel("Insight", "GlobalExplanation"),
        migrations.AddField(
            "testsetevaluation",
            "metrics",
            models.JSONField(null=True, help_text="By name, each metric with its 95% interval."),
        ),
        migrations.AddField(
            "testsetevaluation",
            "metrics_chart_count",
            models.PositiveIntegerField(
                null=True, help_text="The number of charts behind `metrics`, which are out of date if fewer remain."
            ),
        ),
        migrations.AlterField(
            "testsetevaluation",
            "model",
            models.ForeignKey("phenotyping.trainedmodel", models.SET_NULL, null=True, related_name="evaluations"),
        ),
        migrations.AlterField(
            "globalexplanation",
            "model",
            models.OneToOneField(
                "phenotyping.trainedmodel",
                models.CASCADE,
                primary_key=True,
                serialize=False,
                related_name="global_explanation",
            ),
        ),
        migrations.AlterField(
            "globalexplanation",
            "features",
            models.JSONField(null=True, help_text="Rows of name, title and weight. Null for a neural network."),
        ),
        migrations.AlterField(
            "globalexplanation",
            "by_contribution",
            models.JSONField(help_text="Each an `explanations.RankedPhrase`, by summed contribution."),
        ),
        migrations.AlterField(
            "globalexplanation",
            "by_saliency",
            models.JSONField(null=True, help_text="The same by maximum saliency. Null without gradients."),
        ),
        migrations.AlterField(
            "phraseitem",
            "charts",
            models.JSONField(default=list, help_text="The ids of the charts that it quotes, if it is a passage."),
        ),
    ]
