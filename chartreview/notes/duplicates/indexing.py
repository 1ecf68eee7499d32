"""Storing each note's sketch, and keeping a study's duplicate groups consistent with its notes.

Boilerplate depends on all notes of a study, so each change of its notes recomputes all groups from the stored
sketches. Only the groups that changed are written.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from django.apps import apps as installed_apps
from django.apps.registry import Apps
from django.db import transaction
from django.db.models import F, QuerySet

from chartreview.jobs.runner import JobRun
from chartreview.lib.db.bulk import delete_rows, insert_rows
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.db.postgresql import update_planner_statistics
from chartreview.lib.formatting import format_count
from chartreview.notes.duplicates.grouping import (
    DuplicateGroup,
    DuplicateGroups,
    compute_group_key,
    find_duplicate_groups,
)
from chartreview.notes.duplicates.matching import MAX_COPIES
from chartreview.notes.duplicates.sketches import SKETCH_DTYPE, compute_sketches
from chartreview.notes.queries import iterate_note_batches

SKETCHES_PER_QUERY = 20_000


def prepare_duplicate_update(run: JobRun, *, include_unpublished: bool = False) -> Callable[[], list[str]]:
    """Compute the groups of the job's study, outside a transaction.

    The returned function saves them, and returns the report's sentences about notes that were not compared.

    An import passes `include_unpublished` and saves in the transaction that publishes its notes, so that no copy is
    ever visible without its group.
    """
    index = DuplicateIndex(run.job.study.pk, include_unpublished=include_unpublished)
    on_progress = partial(run.report_progress, "Finding duplicates", 1)
    index.store_missing_sketches(run.transaction, on_progress)
    groups = index.find_groups(on_progress)

    def save_groups() -> list[str]:
        index.save_groups(groups)
        if not groups.template_note_count:
            return []
        return [
            f"Treated as templates: {format_count(groups.template_note_count, 'note')} of the study, whose text more "
            f"than {MAX_COPIES} notes share. They were checked for identical copies only. If they are in fact edited "
            "copies of a few patients’ notes, accuracy will be overstated."
        ]

    return save_groups


def update_duplicates(run: JobRun) -> None:
    """Recompute and save the groups of the job's study, after the job has removed notes."""
    save_groups = prepare_duplicate_update(run)
    with run.transaction():
        save_groups()


@dataclass(frozen=True)
class DuplicateIndex:
    """The sketches and groups of one study. A migration passes its historical models as `apps`."""

    study_id: int
    include_unpublished: bool = False
    apps: Apps = installed_apps

    def store_missing_sketches(
        self,
        open_transaction: Callable[[], AbstractContextManager[object]] = transaction.atomic,
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        """Sketch the notes that have no sketch, and write each batch inside `open_transaction()`."""
        for notes in iterate_note_batches(self._filter_notes().filter(sketch=None)):
            on_progress()
            note_ids, texts, digests = zip(*notes.values_list("pk", "text", "digest"), strict=True)
            rows = zip(note_ids, map(np.void.tobytes, compute_sketches(texts, digests)), strict=True)
            with open_transaction():
                insert_rows(self.apps.get_model("duplicates.NoteSketch"), ["note_id", "data"], rows)

    def find_groups(self, on_progress: Callable[[], None] = lambda: None) -> DuplicateGroups:
        note_ids: list[int] = []
        chart_ids: list[int] = []
        buffer = bytearray()
        for note_id, chart_id, data in self._read_sketches(on_progress):
            note_ids.append(note_id)
            chart_ids.append(chart_id)
            buffer += data
        return find_duplicate_groups(np.frombuffer(buffer, SKETCH_DTYPE), note_ids, chart_ids, on_progress)

    def save_groups(self, groups: DuplicateGroups) -> None:
        """Replace the study's stored groups with `groups`. Call it in a transaction."""
        notes = self.apps.get_model("duplicates.DuplicateNote").objects.filter(note__study=self.study_id)
        charts = self.apps.get_model("duplicates.DuplicateChart").objects.filter(chart__study=self.study_id)
        _replace_groups(notes, "note_id", groups.notes, {})
        _replace_groups(charts, "chart_id", groups.charts, {"is_template": False})
        _replace_groups(charts, "chart_id", groups.template_charts, {"is_template": True})

    def _filter_notes(self) -> QuerySet[Any]:
        notes: QuerySet[Any] = self.apps.get_model("notes.Note").objects.filter(study=self.study_id)
        return notes if self.include_unpublished else notes.filter(pk__lte=F("chart__last_note_id"))

    def _read_sketches(self, on_progress: Callable[[], None]) -> Iterator[Sequence[Any]]:
        """Yield the note's primary key, the chart's primary key and the sketch of each note."""
        rows = self._filter_notes().order_by("pk").values_list("pk", "chart", "sketch__data")
        last_note_id = 0
        while page := list(rows.filter(pk__gt=last_note_id)[:SKETCHES_PER_QUERY]):
            on_progress()
            yield from page
            last_note_id = page[-1][0]


def _replace_groups(
    stored: QuerySet[Any], member_column: str, groups: set[DuplicateGroup], values: Mapping[str, bool]
) -> None:
    """Make the rows of `stored` that have `values` hold exactly `groups`."""
    stored = stored.filter(**values)
    groups_by_key = {compute_group_key(group): group for group in groups}
    stored_keys = set(stored.values_list("group_key", flat=True))
    if obsolete_keys := stored_keys - groups_by_key.keys():
        delete_rows(stored.model.objects.filter(group_key__in=ValueList(obsolete_keys), **values))
    new_keys = sorted(groups_by_key.keys() - stored_keys)
    rows = ((member, key, *values.values()) for key in new_keys for member in groups_by_key[key])
    insert_rows(stored.model, [member_column, "group_key", *values], rows)
    if new_keys:
        update_planner_statistics(stored.model)
