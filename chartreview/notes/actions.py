"""Setting what one chart of a study is: a note, an encounter or a patient."""

from django.db import transaction

from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role


@transaction.atomic
def set_chart_unit(*, actor: Actor, unit: str) -> None:
    """Set the study's `ChartUnit`, which cannot change once the study has charts."""
    actor.require_role(Role.ADMIN)
    study = actor.study
    if unit == study.unit:
        return
    if Chart.objects.filter(study=study).exists():
        raise UserError(f"This study's charts are by {study.unit}, which is fixed once it has notes.")
    study.unit = unit
    study.save(update_fields=["unit"])
    record_event(actor, "study.unit_set", unit=unit)
