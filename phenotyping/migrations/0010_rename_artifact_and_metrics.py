import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("phenotyping", "0009_undoable_imports")]

    operations = [
        migrations.RenameModel("Learned", "ModelArtifact"),
        migrations.AlterField(
            "modelartifact",
            "model",
            models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="artifact",
                serialize=False,
                to="phenotyping.trainedmodel",
            ),
        ),
        migrations.RenameField("trainedmodel", "figures", "metrics"),
        migrations.RenameField("trainedmodel", "recipe", "recipe_index"),
        migrations.RenameField("trial", "recipe", "recipe_index"),
    ]
