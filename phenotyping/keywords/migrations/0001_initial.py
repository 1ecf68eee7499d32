import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("studies", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("term", models.TextField()),
                ("last_note_id", models.BigIntegerField(help_text="Later notes have yet to be counted.")),
                (
                    "study",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="tallies",
                        to="studies.study",
                    ),
                ),
                ("counts", models.BinaryField(help_text="Rows of phenotyping.keywords.tallies.ROW.")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("study", "term"), name="one_tally_a_term")],
            },
        ),
    ]
