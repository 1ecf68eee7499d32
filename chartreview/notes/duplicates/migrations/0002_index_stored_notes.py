from django.apps.registry import Apps
from django.db import migrations

from chartreview.notes.duplicates.indexing import DuplicateIndex


def index_stored_notes(apps: Apps, schema_editor: object) -> None:
    for study_id in list(apps.get_model("studies.Study").objects.values_list("pk", flat=True)):
        index = DuplicateIndex(study_id, apps=apps)
        index.store_missing_sketches()
        index.save_groups(index.find_groups())


class Migration(migrations.Migration):
    dependencies = [("duplicates", "0001_initial")]

    operations = [migrations.RunPython(index_stored_notes, migrations.RunPython.noop)]
