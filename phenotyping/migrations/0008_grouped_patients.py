from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("phenotyping", "0007_backfill_vectors_last_note"),
    ]

    operations = [
        migrations.AddField(
            model_name="trainedmodel",
            name="grouped_patients",
            field=models.PositiveIntegerField(
                db_default=0,
                default=0,
                help_text="Patients kept in one fold with another, for having duplicate charts.",
            ),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="duplicates",
            field=models.PositiveIntegerField(
                default=0,
                help_text="Training charts excluded as duplicates of a test chart or of a chart in another fold.",
            ),
        ),
    ]
