from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("annotations", "0004_undoable_imports"),
    ]

    operations = [
        migrations.RemoveIndex("item", "items_to_do"),
        migrations.RenameModel("Item", "RoundItem"),
        migrations.RenameField("rounditem", "place", "position"),
        migrations.AddIndex(
            "rounditem",
            models.Index(fields=["round", "position", "id"], condition=models.Q(remaining__gt=0), name="items_to_do"),
        ),
        migrations.RenameModel("Inclusion", "InclusionProbability"),
        migrations.RenameField("inclusionprobability", "chance", "probability"),
        migrations.RenameField("round", "usual_chance", "default_inclusion_probability"),
        migrations.RenameField("submission", "counts", "is_counted"),
        migrations.RenameField("worksheet", "put_off_at", "deferred_at"),
    ]
