from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="label",
            name="amended_label_id",
            field=models.BigIntegerField(help_text="The decision that undoing this one restores.", null=True),
        ),
        migrations.AddField(
            model_name="label",
            name="revocation",
            field=models.CharField(
                blank=True, choices=[("amended", "Amended"), ("undone", "Undone")], db_default="", max_length=7
            ),
        ),
    ]
