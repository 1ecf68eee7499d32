import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("corrections", "0003_backfill_replaced_by")]

    operations = [
        migrations.RenameModel(old_name="Undoing", new_name="CorrectionRevocation"),
        migrations.AlterField(
            model_name="correctionrevocation",
            name="correction",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="revocation",
                serialize=False,
                to="corrections.correction",
            ),
        ),
    ]
