"""Derives what selected each existing cohort's charts, and links each existing review to the one before it.

It is separate from 0002 because PostgreSQL cannot index a table that the same transaction has updated.
"""

from collections.abc import Collection
from datetime import datetime
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import OuterRef, Subquery

THRESHOLD_STATUSES = {"present", "absent", "flagged", "unflagged"}
MODEL_STATUSES = THRESHOLD_STATUSES | {"probability"}
MODEL_REPLACING_ACTIONS = ["model.activated", "patient.erased", "import.undone"]


def link_reviews(apps: Apps, editor: object) -> None:
    reviews = apps.get_model("cohorts", "Review").objects
    earlier = reviews.filter(chart=OuterRef("chart"), phenotype=OuterRef("phenotype"), pk__lt=OuterRef("pk"))
    reviews.update(replaces=Subquery(earlier.order_by("-pk").values("pk")[:1]))


def record_cohort_states(apps: Apps, editor: object) -> None:
    for cohort in apps.get_model("cohorts", "Cohort").objects.all():
        statuses: dict[int, set[str]] = {}
        for condition in cohort.criteria["phenotypes"]:
            statuses.setdefault(condition["phenotype"], set()).add(condition["status"])
        cohort.phenotype_states = {
            str(phenotype_id): _derive_definition(apps, phenotype_id, cohort.filled_at)
            | _derive_model(apps, cohort, phenotype_id, statuses[phenotype_id])
            for phenotype_id in statuses
        }
        cohort.search_outdated = any(letter.isalpha() and not letter.isascii() for letter in cohort.criteria["search"])
        cohort.save(update_fields=["phenotype_states", "search_outdated"])


def _derive_definition(apps: Apps, phenotype_id: int, filled_at: datetime) -> dict[str, Any]:
    definitions = apps.get_model("annotations", "Definition").objects.filter(phenotype=phenotype_id).order_by("version")
    definition = definitions.filter(created_at__lte=filled_at).last() or definitions[0]
    return {"definition_version": definition.version, "meaning": definition.meaning}


def _derive_model(apps: Apps, cohort: Any, phenotype_id: int, statuses: Collection[str]) -> dict[str, Any]:
    """The active model selected the charts unless it was activated, or its threshold was set, after `filled_at`."""
    if MODEL_STATUSES.isdisjoint(statuses):
        return {}
    models = apps.get_model("phenotyping", "TrainedModel").objects
    model = models.filter(phenotype=phenotype_id, active=True, activated_at__lte=cohort.filled_at).first()
    later_events = apps.get_model("studies", "AuditEvent").objects.filter(
        study=cohort.study_id, at__gt=cohort.filled_at
    )
    if model is None:
        return {"is_model_recorded": not later_events.filter(action__in=MODEL_REPLACING_ACTIONS).exists()}
    if THRESHOLD_STATUSES.isdisjoint(statuses):
        return {"model_version": model.version}
    if later_events.filter(action="model.threshold_set", detail__version=model.version).exists():
        return {"model_version": model.version, "is_model_recorded": False}
    return {"model_version": model.version, "threshold": model.threshold}


class Migration(migrations.Migration):
    dependencies = [("cohorts", "0002_provenance_and_undo")]

    operations = [
        migrations.RunPython(link_reviews, migrations.RunPython.noop),
        migrations.RunPython(record_cohort_states, migrations.RunPython.noop),
    ]
