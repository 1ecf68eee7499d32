"""The context rules have changed which mentions are affirmed. The cleared counts are recomputed on demand."""

from django.apps.registry import Apps
from django.db import migrations


def clear_term_counts(apps: Apps, editor: object) -> None:
    apps.get_model("keywords", "TermCount").objects.all().delete()


class Migration(migrations.Migration):
    dependencies = [("keywords", "0004_rename_tally")]

    operations = [migrations.RunPython(clear_term_counts, clear_term_counts)]
