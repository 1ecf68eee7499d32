"""Gives the model of a sampling frame's chart, and its position, their standard names."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("prevalence", "0001_initial")]

    operations = [
        migrations.RenameModel("FrozenChart", "SamplingFrameChart"),
        migrations.RenameField("samplingframechart", "place", "position"),
        migrations.AlterField(
            "samplingframechart",
            "band",
            models.PositiveSmallIntegerField(help_text="A `statistics.allocation.ScoreBand`."),
        ),
    ]
