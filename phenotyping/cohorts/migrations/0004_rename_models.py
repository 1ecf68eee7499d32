"""Gives the models of cohort membership and of the review training opt-in their standard names."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("cohorts", "0003_backfill_provenance_and_undo")]

    operations = [
        migrations.RenameModel("Place", "CohortChart"),
        migrations.RenameModel("ReviewsTrain", "ReviewTrainingOptIn"),
        migrations.AlterField(
            "cohortchart",
            "cohort",
            models.ForeignKey("cohorts.cohort", models.CASCADE, related_name="cohort_charts", db_index=False),
        ),
        migrations.AlterField(
            "cohortchart", "chart", models.ForeignKey("notes.chart", models.CASCADE, related_name="cohort_charts")
        ),
    ]
