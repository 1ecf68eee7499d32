"""Gives the model of an active learning round its standard name."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("active", "0001_initial")]

    operations = [
        migrations.RenameModel("Steering", "ActiveLearningRound"),
        migrations.AlterField(
            "activelearninground",
            "round",
            models.OneToOneField(
                "annotations.round", models.CASCADE, primary_key=True, serialize=False, related_name="active_learning"
            ),
        ),
        migrations.AlterField(
            "activelearninground",
            "job",
            models.ForeignKey(
                "jobs.job", models.SET_NULL, null=True, related_name="+", help_text="Its latest picking job."
            ),
        ),
        migrations.AlterField(
            "learningcurve", "points", models.JSONField(help_text="Each a `learning_curves.LearningCurvePoint`.")
        ),
    ]
