"""Transferring a row that several imports contain to the next of them, when the import that owns it is undone.

Such a row is stored once. Each later import stores a repeat, which has a foreign key to the row and one to `source`.
"""

from collections import defaultdict
from typing import Any

from django.db.models import QuerySet

from chartreview.lib.db.bulk import delete_rows
from chartreview.lib.db.expressions import ValueList
from chartreview.notes.models import Import


def pop_earliest_repeats(repeats: QuerySet[Any], target_field: str) -> dict[Import, list[int]]:
    """Delete the earliest of `repeats` for each row that the foreign key `target_field` refers to.

    Return the primary keys of those rows, by the import that inherits them.
    """
    seen_target_pks = set()
    earliest_repeat_pks = []
    target_pks_by_import = defaultdict(list)
    # Sorted in Python, because ORDER BY makes SQLite scan the index on `source`.
    for import_pk, repeat_pk, target_pk in sorted(repeats.values_list("source", "pk", target_field)):
        if target_pk not in seen_target_pks:
            seen_target_pks.add(target_pk)
            earliest_repeat_pks.append(repeat_pk)
            target_pks_by_import[import_pk].append(target_pk)
    delete_rows(repeats.model.objects.filter(pk__in=ValueList(earliest_repeat_pks)))
    successors = Import.objects.defer("skipped").filter(pk__in=target_pks_by_import)
    return {successor: target_pks_by_import[successor.pk] for successor in successors}
