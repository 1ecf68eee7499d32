"""Placeholder patients and duplicate notes were counted as distinct patients. A job recounts on demand."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F, Q


def clear_widespread_words(apps: Apps, schema_editor: object) -> None:
    charts = apps.get_model("notes", "Chart").objects.filter(patient__external_id=F("external_id"))
    duplicates = apps.get_model("duplicates", "DuplicateNote").objects.all()
    is_affected = Q(study__in=charts.values("study")) | Q(study__in=duplicates.values("note__study"))
    apps.get_model("phenotyping", "Vectors").objects.filter(is_affected).update(widespread=None)


class Migration(migrations.Migration):
    dependencies = [
        ("duplicates", "0002_index_stored_notes"),
        ("keywords", "0002_clear_tallies"),
        ("phenotyping", "0002_trial_last_label"),
    ]

    operations = [migrations.RunPython(clear_widespread_words, migrations.RunPython.noop)]
