import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0005_standard_names"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AlterField(
            model_name="rating",
            name="evidence",
            field=models.JSONField(
                default=list, help_text="Spans of [note id, start, end], with offsets in code points."
            ),
        ),
        migrations.AlterField(
            model_name="round",
            name="default_inclusion_probability",
            field=models.FloatField(default=0, help_text="Applies to each chart without an InclusionProbability row."),
        ),
        migrations.AlterField(
            model_name="round",
            name="enrichment",
            field=models.JSONField(
                help_text="The rule and the share, if charts that meet it were oversampled.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="round",
            name="last_chart_id",
            field=models.BigIntegerField(default=0, help_text="A chart with a higher id has inclusion probability 0."),
        ),
        migrations.AlterField(
            model_name="round",
            name="senior",
            field=models.ForeignKey(
                help_text="The reference rater of a qualifying round.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AlterField(
            model_name="round",
            name="size",
            field=models.PositiveIntegerField(help_text="The number of charts that were sampled at random."),
        ),
        migrations.AlterField(
            model_name="rounditem",
            name="picked",
            field=models.BooleanField(db_default=False, help_text="Selected deliberately, outside the random sample."),
        ),
        migrations.AlterField(
            model_name="rounditem",
            name="position",
            field=models.PositiveIntegerField(
                db_default=0, help_text="Raters get items in order of position, then id."
            ),
        ),
        migrations.AlterField(
            model_name="rounditem",
            name="questions",
            field=models.JSONField(
                help_text="Maps each phenotype id to the meaning that is asked. Null asks every phenotype.", null=True
            ),
        ),
        migrations.AlterField(
            model_name="worksheet",
            name="claimed_until",
            field=models.DateTimeField(help_text="Null once the worksheet is submitted or deferred.", null=True),
        ),
        migrations.AlterField(
            model_name="worksheet",
            name="editor",
            field=models.CharField(blank=True, help_text="The id of the page load that wrote last.", max_length=64),
        ),
        migrations.AlterField(
            model_name="worksheet",
            name="sequence",
            field=models.PositiveIntegerField(default=0, help_text="That editor's count of its own writes."),
        ),
    ]
