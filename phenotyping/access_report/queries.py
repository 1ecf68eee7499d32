"""Finds the audit events that showed a patient to someone, or that concerned their charts."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import Count, Max, Min, Q, QuerySet

from annotations.blinding import get_unblinded_charts
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Note, Patient
from chartreview.studies.access import Actor
from chartreview.studies.audit.queries import get_audit_trail
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import AuditedChart, AuditEvent, Role, Study
from phenotyping.erasure.models import RemovedChart, hash_patient_id

BACKUP_ACTION = "study.backed_up"
LOOKUP_ACTION = "patient.looked_up"


@dataclass(frozen=True)
class PatientHistory:
    """A patient, and those of their charts that were deleted when an import was undone."""

    patient: Patient | None
    """None if an undo removed all of the patient's data."""
    removed_charts: QuerySet[RemovedChart]


def find_patient_history(study: Study, patient_id: str) -> PatientHistory:
    """Return the history of the external id `patient_id`. Raise `UserError` if the study has no record of it."""
    patient_id = patient_id.strip()
    patient = study.patients.filter(external_id=patient_id).first()
    removed_charts = study.removed_charts.filter(patient_digest=hash_patient_id(study, patient_id))
    if patient is None and not removed_charts.exists():
        raise UserError("No patient in this study has that id.")
    return PatientHistory(patient, removed_charts)


def look_up_access_events(actor: Actor, history: PatientHistory) -> QuerySet[AuditEvent]:
    """Return the events that name the patient's charts, and the backups made since the patient was first imported.

    The lookup is audited too. It shows nothing of the patient's record, so lookups are not among the events returned.
    """
    actor.require_role(Role.ADMIN)
    current_chart_ids = _list_published_chart_ids(history.patient)
    # Who rated or adjudicated a chart says something about its answers, so blinding applies.
    if get_unblinded_charts(actor).filter(pk__in=current_chart_ids).count() < len(current_chart_ids):
        raise UserError("An open round may still ask you to rate this patient. Leave it, or ask another admin.")
    imported_at = _get_first_import_time(current_chart_ids, history.removed_charts) or actor.study.created_at
    chart_ids = [*current_chart_ids, *history.removed_charts.values_list("chart_id", flat=True)]
    record_event(actor, LOOKUP_ACTION, charts=chart_ids)
    chart_event_ids = AuditedChart.objects.filter(chart_id__in=chart_ids).values("event")
    backups = actor.study.events.filter(action=BACKUP_ACTION, at__gte=imported_at)
    backup_event_ids = list(backups.values_list("pk", flat=True))
    events = get_audit_trail(actor.study).filter(Q(pk__in=chart_event_ids) | Q(pk__in=backup_event_ids))
    return events.exclude(action=LOOKUP_ACTION)


def summarise_by_user(events: QuerySet[AuditEvent]) -> QuerySet[AuditEvent, Any]:
    """Return each user's number of `events` and the times of the first and last, most recent user first."""
    summaries = events.values("user__username").annotate(event_count=Count("pk"), first_at=Min("at"), last_at=Max("at"))
    return summaries.order_by("-last_at")


def _list_published_chart_ids(patient: Patient | None) -> list[int]:
    if patient is None:
        return []
    return list(patient.charts.filter(last_note_id__gt=0).values_list("pk", flat=True))


def _get_first_import_time(chart_ids: list[int], removed_charts: QuerySet[RemovedChart]) -> datetime | None:
    import_times: list[datetime | None] = [
        Note.objects.filter(chart__in=chart_ids).aggregate(first_at=Min("source__created_at"))["first_at"],
        removed_charts.aggregate(first_at=Min("imported_at"))["first_at"],
    ]
    return min(filter(None, import_times), default=None)
