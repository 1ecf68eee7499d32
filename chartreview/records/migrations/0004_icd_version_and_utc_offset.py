from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("records", "0003_link_charts_to_roster")]

    operations = [
        migrations.AddField("encounter", "admitted_utc_offset", models.SmallIntegerField(null=True)),
        migrations.AddField("fact", "icd_version", models.SmallIntegerField(null=True)),
    ]
