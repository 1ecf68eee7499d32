from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("phenotyping", "0012_backfill_evaluation_metrics"),
    ]

    operations = [
        migrations.AlterField(
            model_name="attribution",
            name="highlights",
            field=models.BinaryField(help_text="Packed records, which unpack_highlights decodes."),
        ),
        migrations.AlterField(
            model_name="modelartifact",
            name="folds",
            field=models.JSONField(
                default=dict, help_text="By patient primary key, the fold that held the patient out."
            ),
        ),
        migrations.AlterField(
            model_name="modelartifact",
            name="held_out",
            field=models.JSONField(default=list, help_text="Out-of-fold predictions, as the rows of a ScoredSample."),
        ),
        migrations.AlterField(
            model_name="prediction",
            name="highlights",
            field=models.BinaryField(help_text="Packed records, which unpack_highlights decodes."),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="card",
            field=models.JSONField(help_text="The model card of an imported model. Null for any other.", null=True),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="correction_ids",
            field=models.JSONField(default=list, help_text="The corrections that it was trained on."),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="last_label_id",
            field=models.BigIntegerField(default=0, help_text="The newest label that was available for training."),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="recipe_index",
            field=models.PositiveSmallIntegerField(default=0, help_text="An index into its job's recipes."),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="validated",
            field=models.BooleanField(default=False, help_text="An imported model was evaluated on local test charts."),
        ),
        migrations.AlterField(
            model_name="trainedmodel",
            name="version",
            field=models.PositiveIntegerField(help_text="Null until the model is ready.", null=True),
        ),
        migrations.AlterField(
            model_name="trial",
            name="number",
            field=models.PositiveSmallIntegerField(help_text="Its index in a random search. Trial 0 has the defaults."),
        ),
        migrations.AlterField(
            model_name="vectorcorpus",
            name="last_note_id",
            field=models.BigIntegerField(help_text="No note with a higher primary key was in the corpus."),
        ),
        migrations.AlterField(
            model_name="vectors",
            name="characters",
            field=models.BigIntegerField(help_text="The size of the training corpus."),
        ),
        migrations.AlterField(
            model_name="vectors",
            name="widespread",
            field=models.BinaryField(
                help_text="One byte per word: whether several patients' notes have it.", null=True
            ),
        ),
    ]
