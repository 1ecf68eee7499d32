import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0006_field_descriptions"),
        ("phenotyping", "0013_reword_help_texts"),
    ]

    operations = [
        migrations.AddField(
            model_name="trainedmodel",
            name="ranks_only",
            field=models.BooleanField(
                db_default=False,
                default=False,
                help_text="It had too few labels for cross-validation, so its scores only rank the charts and it flags none.",
            ),
        ),
        migrations.CreateModel(
            name="DerivedTermList",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "input_digest",
                    models.CharField(help_text="Of the name, definition, keywords and vocabulary.", max_length=32),
                ),
                ("terms", models.JSONField(help_text="Each a text, a source and a weight, by descending weight.")),
                (
                    "phenotype",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.phenotype",
                    ),
                ),
                (
                    "vectors",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="phenotyping.vectors"
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("phenotype", "vectors"), name="one_term_list_a_vector_set")
                ],
            },
        ),
        migrations.CreateModel(
            name="RemovedTerm",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=32)),
                (
                    "phenotype",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="annotations.phenotype",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("phenotype", "digest"), name="one_removal_a_term")],
            },
        ),
    ]
