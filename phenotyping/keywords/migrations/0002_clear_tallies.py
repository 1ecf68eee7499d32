"""Terms now keep their combining marks, so a stored tally of かん may include がん. Tallies are recounted on demand."""

from django.apps.registry import Apps
from django.db import migrations


def clear_tallies(apps: Apps, editor: object) -> None:
    apps.get_model("keywords", "Tally").objects.all().delete()  # type: ignore[misc]  # A historical model name


class Migration(migrations.Migration):
    dependencies = [("keywords", "0001_initial")]

    operations = [migrations.RunPython(clear_tallies, clear_tallies)]
