"""Queries of the duplicates of notes and charts."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.lookups import In

from chartreview.lib.db.expressions import Unindexed, ValueList
from chartreview.notes.duplicates.models import DuplicateChart, DuplicateNote
from chartreview.notes.models import Chart, Note, Split
from chartreview.studies.models import Study


def has_duplicate_among(chart_field: str, chart_ids: QuerySet[Any, Any]) -> Exists:
    """Build a condition on rows whose `chart_field` names a chart that duplicates one of `chart_ids`.

    `chart_ids` must not refer to the outer row. The database then evaluates it once, and only if a row has a
    duplicate, so the cost is linear however large a group is.
    """
    shares_group = In(Unindexed("group_key"), _select_group_keys(chart_ids))
    return Exists(DuplicateChart.objects.filter(shares_group, chart=OuterRef(chart_field)))


def select_chart_and_duplicates(chart_id: int | OuterRef) -> QuerySet[Any, Any]:
    """Build a subquery of the primary keys of one chart and its duplicates, for an `in` lookup."""
    nested_id = OuterRef(chart_id) if isinstance(chart_id, OuterRef) else chart_id
    group_keys = DuplicateChart.objects.filter(chart=nested_id).values("group_key")
    duplicates = DuplicateChart.objects.filter(group_key__in=group_keys).values("chart")
    return Chart.objects.filter(pk=chart_id).values("pk").union(duplicates, all=True)


def select_duplicates(chart_ids: QuerySet[Any, Any] | ValueList) -> QuerySet[DuplicateChart]:
    """Select the memberships of every group that has one of `chart_ids`."""
    return DuplicateChart.objects.filter(group_key__in=_select_group_keys(chart_ids))


def find_duplicate_charts(chart_ids: Collection[int]) -> defaultdict[int, set[int]]:
    """Map each of `chart_ids`, and each of their duplicates, to its duplicates. Template groups are omitted."""
    members = defaultdict[int, set[int]](set)
    memberships = select_duplicates(ValueList(chart_ids)).filter(is_template=False)
    for group_key, chart_id in memberships.values_list("group_key", "chart"):
        members[group_key].add(chart_id)
    duplicates = defaultdict[int, set[int]](set)
    for group in members.values():
        for chart_id in group:
            duplicates[chart_id] |= group - {chart_id}
    return duplicates


def find_duplicate_note_charts(note_ids: Collection[int]) -> defaultdict[int, set[int]]:
    """Map each of `note_ids` that has a duplicate to the charts that hold it or a duplicate of it."""
    memberships = DuplicateNote.objects.filter(note__in=ValueList(note_ids))
    members = DuplicateNote.objects.filter(group_key__in=memberships.values("group_key"))
    charts_by_group = defaultdict[int, set[int]](set)
    for group_key, chart_id in members.values_list("group_key", "note__chart"):
        charts_by_group[group_key].add(chart_id)
    charts_by_note = defaultdict[int, set[int]](set)
    for note_id, group_key in memberships.values_list("note", "group_key"):
        charts_by_note[note_id] |= charts_by_group[group_key]
    return charts_by_note


def get_group_keys(chart_ids: Collection[int]) -> defaultdict[int, set[int]]:
    """Map each chart to the keys of its groups."""
    memberships = DuplicateChart.objects.filter(chart__in=ValueList(chart_ids))
    group_keys = defaultdict[int, set[int]](set)
    for chart_id, group_key in memberships.values_list("chart", "group_key"):
        group_keys[chart_id].add(group_key)
    return group_keys


def get_test_group_keys(study: Study) -> set[int]:
    """Return the keys of the groups that have a test chart."""
    memberships = DuplicateChart.objects.filter(chart__study=study, chart__patient__split=Split.TEST)
    return set(memberships.values_list("group_key", flat=True))


def has_test_duplicate(study: Study, note_field: str = "pk", digest_field: str = "digest") -> Q:
    """Build a condition on rows whose note has an exact or near copy in a test chart."""
    # Filtering by `source__study` rather than `study` makes SQLite use the index on `digest`.
    identical = Note.objects.filter(
        digest=OuterRef(digest_field), source__study=study, chart__patient__split=Split.TEST
    )
    similar = DuplicateNote.objects.filter(group_key=OuterRef("group_key"), note__chart__patient__split=Split.TEST)
    return Q(Exists(identical)) | Q(Exists(DuplicateNote.objects.filter(Exists(similar), note=OuterRef(note_field))))


def _select_group_keys(chart_ids: QuerySet[Any, Any] | ValueList) -> QuerySet[DuplicateChart, Any]:
    return DuplicateChart.objects.filter(chart__in=chart_ids).values("group_key")
