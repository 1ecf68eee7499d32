"""Writes audit events.

An event's `detail` holds counts, names of things and primary keys, and never note text or patient ids. Action names and
detail keys are stored, so they never change. Each action has a message template in `messages/`.
"""

from collections.abc import Iterable

from django.db import transaction

from chartreview.lib.db.bulk import insert_rows
from chartreview.studies.access import Actor, get_memberships
from chartreview.studies.models import AuditedChart, AuditEvent, Channel, User


def record_event(actor: Actor, action: str, *, charts: Iterable[int] = (), **detail: object) -> None:
    """Record `action` in the actor's study. `charts` are the primary keys of the charts that it showed or changed."""
    with transaction.atomic(savepoint=False):
        event = AuditEvent.objects.create(
            study=actor.study, user=actor.user, via=actor.via, address=actor.ip_address, action=action, detail=detail
        )
        insert_rows(AuditedChart, ["event_id", "chart_id"], ((event.pk, chart_id) for chart_id in set(charts)))


def record_chart_listing(actor: Actor, charts: Iterable[int]) -> None:
    """Record that the ids of `charts` or of their patients were shown. Use it where no other event names them."""
    if chart_ids := set(charts):
        record_event(actor, "charts.listed", charts=chart_ids)


def record_account_event(
    user: User | None, action: str, via: Channel = Channel.PAGE, *, ip_address: str = "", **detail: object
) -> None:
    """Record `action` in every study that `user` can open, or once with no study if there is none."""
    study_ids: list[int | None] = list(get_memberships(user).values_list("study", flat=True)) if user else []
    if user and via == Channel.COMMAND:
        # In a command the operator acts, and `user` is the subject.
        detail = {"person": user.username, **detail}
        user = None
    AuditEvent.objects.bulk_create(
        AuditEvent(study_id=study_id, user=user, via=via, address=ip_address, action=action, detail=detail)
        for study_id in study_ids or [None]
    )
