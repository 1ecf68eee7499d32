"""Links each replaced correction to the first later one that overlaps it, so that undoing that one restores it."""

from django.apps.registry import Apps
from django.db import migrations


def link_replacements(apps: Apps, editor: object) -> None:
    corrections = apps.get_model("corrections", "Correction").objects.order_by("pk")
    for undoing in apps.get_model("corrections", "Undoing").objects.filter(replaced=True).select_related("correction"):  # type: ignore[misc]  # A historical model name
        earlier = undoing.correction
        later = corrections.filter(note=earlier.note_id, phenotype=earlier.phenotype_id, pk__gt=earlier.pk)
        undoing.replaced_by = later.filter(start__lt=earlier.end, end__gt=earlier.start).first()
        undoing.save(update_fields=["replaced_by"])


class Migration(migrations.Migration):
    dependencies = [("corrections", "0002_undoing_replaced_by")]

    operations = [migrations.RunPython(link_replacements, migrations.RunPython.noop)]
