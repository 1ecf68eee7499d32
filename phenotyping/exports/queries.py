"""Reads a table in batches of charts, omitting the charts to which the actor is blinded."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import QuerySet

from annotations.blinding import get_unblinded_charts, record_reveal
from chartreview.lib.db.expressions import ValueList
from chartreview.studies.access import Actor

type RowIterator = Iterator[Sequence[object]]

CHARTS_PER_QUERY = 1000


def iterate_unblinded_chart_batches(actor: Actor) -> Iterator[list[int]]:
    """Yield the primary keys of the charts whose answers `actor` may see, in ascending batches."""
    chart_pks = get_unblinded_charts(actor).order_by("pk").values_list("pk", flat=True)
    last_pk = 0
    while batch := list(chart_pks.filter(pk__gt=last_pk)[:CHARTS_PER_QUERY]):
        yield batch
        last_pk = batch[-1]


def iterate_unblinded_row_batches(
    actor: Actor, queryset: QuerySet[Any], *fields: str, chart_field: str = "chart"
) -> Iterator[list[Any]]:
    """Yield batches of `(chart_pk, *fields)` tuples from `queryset`, and audit the charts of each batch as revealed.

    `chart_field` is the lookup from a row to its chart. All rows of one chart are in the same batch.
    """
    for chart_pks in iterate_unblinded_chart_batches(actor):
        lookups = {
            f"{chart_field}__in": ValueList(chart_pks),
            # The range lets PostgreSQL estimate how few rows match. Without it, every batch scans the whole table.
            f"{chart_field}__pk__range": (chart_pks[0], chart_pks[-1]),
        }
        rows = list(queryset.filter(**lookups).order_by(chart_field, "pk").values_list(chart_field, *fields))
        record_reveal(actor, "export", [row[0] for row in rows])
        yield rows
