import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("phenotyping", "0005_drop_evaluation_rows"),
    ]

    operations = [
        migrations.CreateModel(
            name="VectorCorpus",
            fields=[
                (
                    "vectors",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="corpus",
                        serialize=False,
                        to="phenotyping.vectors",
                    ),
                ),
                (
                    "last_note_id",
                    models.BigIntegerField(help_text="The vectors hold no word of a note with a higher key."),
                ),
            ],
        ),
    ]
