"""Bulk writes of labels and disputes. The caller holds the study's lock and records the audit event."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from django.db import connection
from django.db.models import QuerySet
from django.utils import timezone

from annotations.labels.models import Dispute, Label, Question
from annotations.phenotypes.models import Phenotype
from chartreview.lib.db.bulk import insert_rows
from chartreview.lib.db.compiled_queries import compiled_query
from chartreview.lib.db.expressions import ValueList
from chartreview.notes.models import Import


class NewLabel(NamedTuple):
    """The column values of a label to insert. A `Label` instance takes many times longer to build and store."""

    chart_id: int
    phenotype_id: int
    definition_id: int
    positive: bool
    source: str
    last_note_id: int
    round_id: int | None = None
    author_id: int | None = None
    imported_id: int | None = None
    current: bool = True
    reason: str = ""


def insert_labels(labels: Iterable[NewLabel]) -> None:
    created_at = connection.ops.adapt_datetimefield_value(timezone.now())
    insert_rows(Label, [*NewLabel._fields, "created_at"], ((*label, created_at) for label in labels))


def create_disputes(
    phenotype: Phenotype, chart_ids: Collection[int], cause: str, imported: Import | None = None
) -> None:
    """Replace each chart's label or dispute for `phenotype` with a new open dispute."""
    reopen_questions({(chart_id, phenotype.pk) for chart_id in chart_ids})
    Dispute.objects.bulk_create(
        Dispute(chart_id=chart_id, phenotype=phenotype, cause=cause, imported=imported) for chart_id in chart_ids
    )


def reopen_questions(questions: Collection[Question]) -> None:
    """Clear `Label.current` and `Dispute.open` for each of `questions`. No row is deleted."""
    chart_ids = {chart_id for chart_id, _ in questions}
    for model, flag_field in ((Label, "current"), (Dispute, "open")):
        rows = _fetch_flagged_rows(chart_ids, model=model, flag_field=flag_field)
        row_ids = [row_id for row_id, chart_id, phenotype_id in rows if (chart_id, phenotype_id) in questions]
        if row_ids:
            model.objects.filter(pk__in=ValueList(row_ids)).update(**{flag_field: False})


@compiled_query
def _fetch_flagged_rows(
    chart_ids: Collection[int], *, model: type[Label | Dispute], flag_field: str
) -> QuerySet[Any, Any]:
    rows = model.objects.filter(chart__in=ValueList(chart_ids), **{flag_field: True})
    return rows.values_list("pk", "chart", "phenotype")
