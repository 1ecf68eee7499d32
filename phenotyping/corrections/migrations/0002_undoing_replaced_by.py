import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("corrections", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="undoing",
            name="replaced_by",
            field=models.ForeignKey(
                help_text="Undoing it deletes this row.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="replacements",
                to="corrections.correction",
            ),
        ),
    ]
