import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("keywords", "0003_recount_widespread_words")]

    operations = [
        migrations.RemoveConstraint(model_name="tally", name="one_tally_a_term"),
        migrations.RenameModel(old_name="Tally", new_name="TermCount"),
        migrations.AlterField(
            model_name="termcount",
            name="study",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="term_counts",
                to="studies.study",
            ),
        ),
        migrations.AlterField(
            model_name="termcount",
            name="last_note_id",
            field=models.BigIntegerField(help_text="Notes with a higher primary key are not counted yet."),
        ),
        migrations.AlterField(
            model_name="termcount",
            name="counts",
            field=models.BinaryField(help_text="An array of phenotyping.keywords.counting.COUNT_DTYPE."),
        ),
        migrations.AddConstraint(
            model_name="termcount",
            constraint=models.UniqueConstraint(fields=("study", "term"), name="unique_term_count"),
        ),
    ]
