from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Max


def backfill_last_note_id(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Assume that stored vectors hold words of every existing note, since timestamps cannot prove otherwise."""
    last_note_id = apps.get_model("notes", "Note").objects.aggregate(last=Max("pk", default=0))["last"]
    for vectors_id in apps.get_model("phenotyping", "Vectors").objects.values_list("pk", flat=True):
        apps.get_model("phenotyping", "VectorCorpus").objects.create(vectors_id=vectors_id, last_note_id=last_note_id)


class Migration(migrations.Migration):
    dependencies = [("phenotyping", "0006_vectors_last_note")]

    operations = [migrations.RunPython(backfill_last_note_id, migrations.RunPython.noop)]
