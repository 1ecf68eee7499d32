"""Reads the audit trail."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce

from chartreview.studies.models import AuditedChart, AuditEvent, Study

EVENTS_PER_QUERY = 200


def get_audit_trail(study: Study) -> QuerySet[AuditEvent]:
    """Return the events of `study`, each annotated with its `chart_count`."""
    # A subquery is evaluated only for the page of events that is read. A join would count the whole trail.
    charts = AuditedChart.objects.filter(event=OuterRef("pk"))
    chart_count = charts.values("event").annotate(count=Count("pk")).values("count")
    return study.events.select_related("user").annotate(chart_count=Coalesce(Subquery(chart_count), 0))


def iterate_event_records(events: QuerySet[AuditEvent], *, after_id: int) -> Iterator[dict[str, Any]]:
    """Yield each of `events` whose primary key exceeds `after_id`, oldest first, as a dict with its chart ids."""
    records = events.order_by("pk").values(
        "id", "at", "via", "address", "action", "detail", study_name=F("study__name"), username=F("user__username")
    )
    while batch := list(records.filter(pk__gt=after_id)[:EVENTS_PER_QUERY]):
        audited_charts = AuditedChart.objects.filter(event__in=[record["id"] for record in batch])
        chart_ids_by_event = defaultdict(list)
        for event_id, chart_id in audited_charts.values_list("event", "chart_id"):
            chart_ids_by_event[event_id].append(chart_id)
        for record in batch:
            yield {**record, "charts": chart_ids_by_event[record["id"]]}
        after_id = batch[-1]["id"]
