import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("notes", "0002_undoable_imports"),
        ("phenotyping", "0008_grouped_patients"),
    ]

    operations = [
        migrations.CreateModel(
            name="VocabularyImport",
            fields=[
                (
                    "source",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="vocabulary_link",
                        serialize=False,
                        to="notes.import",
                    ),
                ),
                (
                    "base",
                    models.ForeignKey(
                        help_text="The earlier cTAKES output that the vocabulary includes.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="phenotyping.studyvocabulary",
                    ),
                ),
                (
                    "vocabulary",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="import_link",
                        to="phenotyping.studyvocabulary",
                    ),
                ),
            ],
        ),
    ]
