from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0003_disable_jit")]

    operations = [
        migrations.RenameModel(old_name="Part", new_name="Subtask"),
        migrations.AlterField(
            model_name="subtask",
            name="job",
            field=models.ForeignKey(on_delete=models.CASCADE, related_name="subtasks", to="jobs.job"),
        ),
    ]
