"""Restricting a round or a model to some of each chart's notes, by note type or by time since admission."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import batched
from typing import Any, NamedTuple, Self

from django.db.models import F

from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart, Note
from chartreview.notes.queries import QUERY_BATCH_SIZE
from chartreview.notes.timestamps import Timestamp
from chartreview.records.queries import get_encounters_by_chart
from chartreview.studies.models import Study

MAX_SCOPE_HOURS = 24 * 365 * 100


class _NoteMetadata(NamedTuple):
    pk: int
    chart_id: int
    note_type: str
    written_at: datetime | None
    utc_offset: int | None

    @property
    def timestamp(self) -> Timestamp | None:
        return Timestamp(self.written_at, self.utc_offset) if self.written_at else None


@dataclass(frozen=True)
class NoteScope:
    """The notes to read. A scope is false if it includes all notes."""

    note_types: Sequence[str] = ()
    """If empty, all types are included."""
    hours: float | None = None
    """Counted from admission or, if the roster has none, from the chart's first note.

    Undated notes are excluded. A note with a date but no time is included only if its whole day ends in time.
    """

    def __post_init__(self) -> None:
        object.__setattr__(self, "note_types", tuple(self.note_types))  # a list would make the scope unhashable
        if self.hours is not None and not 0 < self.hours <= MAX_SCOPE_HOURS:
            raise UserError(f"The hours must be above 0, and {MAX_SCOPE_HOURS:,} at most.")

    def __bool__(self) -> bool:
        return bool(self.note_types or self.hours)

    def __str__(self) -> str:
        description = ", ".join(self.note_types) or "All notes"
        return f"{description} of the first {self.hours:g} hours" if self.hours else description

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Read the keys that `to_json` writes. Either may be missing, and other keys are ignored."""
        return cls(note_types=data.get("note_types", ()), hours=data.get("hours"))

    def to_json(self) -> dict[str, Any]:
        """Return the form that rounds, models, jobs and model cards store. Its keys must never change."""
        return {"note_types": list(self.note_types), "hours": self.hours}

    def find_excluded_notes(self, study: Study, chart_ids: Collection[int]) -> set[int]:
        """Return the primary keys of the notes of `chart_ids` that are outside this scope."""
        excluded_ids: set[int] = set()
        if self:
            for batch in batched(chart_ids, QUERY_BATCH_SIZE):
                excluded_ids |= self._select_excluded_ids(study, _list_note_metadata(batch))
        return excluded_ids

    def find_empty_charts(self, study: Study, chart_ids: Collection[int]) -> set[int]:
        """Return those of `chart_ids` that have no note in this scope. They must never count as negative."""
        empty_ids: set[int] = set()
        if self:
            for batch in batched(chart_ids, QUERY_BATCH_SIZE):
                notes = _list_note_metadata(batch)
                excluded_ids = self._select_excluded_ids(study, notes)
                empty_ids |= set(batch) - {note.chart_id for note in notes if note.pk not in excluded_ids}
        return empty_ids

    def _select_excluded_ids(self, study: Study, notes: list[_NoteMetadata]) -> set[int]:
        excluded_ids = set()
        if self.note_types:
            included_types = {note_type.casefold() for note_type in self.note_types}
            excluded_ids |= {note.pk for note in notes if note.note_type.casefold() not in included_types}
        if self.hours:
            window = timedelta(hours=self.hours)
            start_times = _get_start_times(study, notes)
            for note in notes:
                timestamp = note.timestamp
                if timestamp is None or timestamp.upper_bound.subtract(start_times[note.chart_id]) > window:
                    excluded_ids.add(note.pk)
        return excluded_ids


WHOLE_CHART_SCOPE = NoteScope()


def _list_note_metadata(chart_ids: Collection[int]) -> list[_NoteMetadata]:
    notes = Note.objects.filter(chart__in=chart_ids).annotate(utc_offset=F("offset__minutes"))
    rows = notes.values_list(*_NoteMetadata._fields)
    return list(map(_NoteMetadata._make, rows))


def _get_start_times(study: Study, notes: list[_NoteMetadata]) -> dict[int, Timestamp]:
    """Return the first admission time of each chart of `notes` or, if it has none, the time of its first note.

    A date without a time starts at midnight, which ends the window as early as it could.
    """
    start_times: dict[int, Timestamp] = {}
    for note in notes:
        if timestamp := note.timestamp:
            earliest = start_times.setdefault(note.chart_id, timestamp)
            if timestamp.subtract(earliest) < timedelta(0):
                start_times[note.chart_id] = timestamp
    charts = Chart.objects.filter(pk__in={note.chart_id for note in notes})
    for chart_id, encounters in get_encounters_by_chart(study, charts).items():
        if admitted_at := encounters[0].admission_timestamp:
            start_times[chart_id] = admitted_at
    return start_times
