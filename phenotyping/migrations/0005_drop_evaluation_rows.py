from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("phenotyping", "0004_backfill_training_state_and_evaluations")]

    operations = [
        migrations.RemoveField("look", "rows"),
        migrations.AlterField(
            "look", "phenotype", models.ForeignKey("annotations.phenotype", models.CASCADE, related_name="evaluations")
        ),
        migrations.AlterField("look", "model_version", models.PositiveIntegerField()),
    ]
