import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("annotations", "0001_initial"),
        ("notes", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Survey",
            fields=[
                (
                    "round",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="survey",
                        serialize=False,
                        to="annotations.round",
                    ),
                ),
                ("model_version", models.PositiveIntegerField()),
                ("model_title", models.CharField(max_length=300)),
                ("threshold", models.FloatField()),
                (
                    "by_patient",
                    models.BooleanField(help_text="Whether further charts are rated, so that patients can be counted."),
                ),
                (
                    "phenotype",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="surveys", to="annotations.phenotype"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FrozenChart",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("last_note_id", models.BigIntegerField()),
                ("score", models.FloatField(null=True)),
                ("band", models.PositiveSmallIntegerField(help_text="A statistics.allocation.Band.")),
                (
                    "known",
                    models.BooleanField(
                        help_text="It had a label, or belonged to another round, and so could not be drawn."
                    ),
                ),
                ("place", models.PositiveIntegerField(help_text="In the round, if it was drawn.", null=True)),
                (
                    "chart",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="notes.chart"),
                ),
                (
                    "survey",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="frame",
                        to="prevalence.survey",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("survey", "chart"), name="one_place_in_a_frame")],
            },
        ),
    ]
