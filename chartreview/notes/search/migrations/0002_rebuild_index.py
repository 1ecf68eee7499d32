"""Tokens now keep combining marks and split scripts without spaces, so every existing index is rebuilt.

Until its job ends, a search reads the unindexed notes directly, or is rejected if there are too many.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.utils import timezone

CLEAR_INDEX = {
    "sqlite": "INSERT INTO search_words (search_words) VALUES ('delete-all')",
    "postgresql": "TRUNCATE search_words",
}


def clear_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    editor.execute(CLEAR_INDEX[editor.connection.vendor])
    apps.get_model("search", "Coverage").objects.all().delete()


def rebuild_index(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    jobs = apps.get_model("jobs", "Job").objects
    already_queued = jobs.filter(kind="index", state="queued").values("study")
    coverage = apps.get_model("search", "Coverage").objects.exclude(study__in=already_queued)
    for study_id in coverage.values_list("study", flat=True):
        jobs.create(study_id=study_id, kind="index", lane="search", via="command", due_at=timezone.now())
    clear_index(apps, editor)


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial"), ("search", "0001_initial")]

    operations = [migrations.RunPython(rebuild_index, clear_index)]
