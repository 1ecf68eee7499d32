"""Queries that match charts with the encounters that they cover."""

from collections import defaultdict

from django.db.models import F, Q, QuerySet

from chartreview.lib.db.expressions import ValueList
from chartreview.notes.models import Chart
from chartreview.notes.queries import get_published_notes
from chartreview.records.models import Encounter
from chartreview.studies.models import ChartUnit, Study


def find_encounter_charts(study: Study, encounters: QuerySet[Encounter]) -> set[int]:
    """Return the primary keys of the published charts that cover any of `encounters`."""
    is_published = Q(patient__charts__last_note_id__gt=0)
    return {chart_id for chart_id, _ in _join_with_charts(study, encounters, is_published)}


def get_encounters_by_chart(study: Study, charts: QuerySet[Chart]) -> dict[int, list[Encounter]]:
    """Return the encounters of each of `charts` that has any, earliest first, by the chart's primary key."""
    is_requested = Q(patient__charts__in=charts.values("pk"))
    chart_ids_by_encounter = defaultdict(list)
    for chart_id, encounter_id in _join_with_charts(study, Encounter.objects.all(), is_requested):
        chart_ids_by_encounter[encounter_id].append(chart_id)

    encounters = Encounter.objects.filter(pk__in=ValueList(chart_ids_by_encounter))
    encounters_by_chart = defaultdict(list)
    for encounter in encounters.order_by(F("admitted_at").asc(nulls_last=True), "pk"):
        for chart_id in chart_ids_by_encounter[encounter.pk]:
            encounters_by_chart[chart_id].append(encounter)
    return dict(sorted(encounters_by_chart.items()))


def count_encounters_without_notes(study: Study) -> int:
    """Count the encounters that have no notes. They get no label or prediction, and never count as negative."""
    # Not `exclude`: PostgreSQL's NOT IN rescans the list for each row once the list is too long to hash.
    encounter_ids_with_notes = get_published_notes(study).values("encounter_id")
    return study.encounters.values("external_id").difference(encounter_ids_with_notes).count()


def _join_with_charts(
    study: Study, encounters: QuerySet[Encounter], chart_filter: Q
) -> QuerySet[Encounter, tuple[int, int]]:
    """Return the primary keys of each chart that matches `chart_filter` and each of `encounters` that it covers."""
    match study.unit:
        case ChartUnit.NOTE:
            covers_encounter = Q(patient__charts__notes__encounter_id=F("external_id"))
        case ChartUnit.ENCOUNTER:
            covers_encounter = Q(patient__charts__external_id=F("external_id"))
        case _:
            covers_encounter = Q()  # a patient's chart covers all of their encounters
    return encounters.filter(covers_encounter, chart_filter).values_list("patient__charts", "pk")
