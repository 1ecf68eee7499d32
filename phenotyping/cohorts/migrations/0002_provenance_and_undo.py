import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("cohorts", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="cohort",
            name="phenotype_states",
            field=models.JSONField(
                default=dict, help_text="By phenotype id, the `provenance.PhenotypeState` when it was filled."
            ),
        ),
        migrations.AddField(
            model_name="cohort",
            name="search_outdated",
            field=models.BooleanField(
                default=False, help_text="It was filled by a release that could match other charts for its search."
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="replaces",
            field=models.ForeignKey(
                help_text="The review that undoing this one restores.",
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="cohorts.review",
            ),
        ),
        migrations.AddField(
            model_name="review",
            name="restored_by",
            field=models.ForeignKey(
                db_index=False,
                help_text="Set if this row is a copy of an earlier review that an undo or a withdrawal restored.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
    ]
