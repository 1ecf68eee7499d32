"""The options of an import of notes, which the pages, the API and the command share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from django.db import models

from chartreview.notes.tables import IGNORE_MEANING

ATTRIBUTE_MEANING = "attribute"
NOTE_COLUMN_MEANINGS = {
    "text": "Text of the note",
    "note_id": "Note id",
    "patient_id": "Patient id",
    "encounter_id": "Encounter id",
    "written_at": "Date",
    "note_type": "Note type",
    "split": "Train or test",
    "line": "Line number in the note",
    "version": "Version of the note",
    "error": "Marks an error",
    "deleted": "Marks a deleted note",
    "status": "Status, such as Deleted",
    ATTRIBUTE_MEANING: "Attribute to filter by",
    IGNORE_MEANING: "Leave out",
}
"""The meanings that a column can have, with their labels."""
REPEATABLE_MEANINGS = ("text", "written_at", "error", "deleted", "status", ATTRIBUTE_MEANING, IGNORE_MEANING)


class LineSeparator(models.TextChoices):
    NOTHING = "nothing", "Nothing"
    SPACE = "space", "A space"
    LINE_BREAK = "line-break", "A line break"


@dataclass(frozen=True)
class NoteImportOptions:
    """An option that is left empty is inferred from the file."""

    columns: dict[str, str] = field(default_factory=dict)
    """Maps a column name to one of `NOTE_COLUMN_MEANINGS`."""
    note_types: Sequence[str] = ()
    """The note types to import. If empty, all are imported."""
    date_order: str = ""
    """A `DateOrder`."""
    join_lines: str = ""
    """A `LineSeparator`."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Read the keys that `to_json` writes. Any may be missing, and other keys are ignored."""
        return cls(
            columns=data.get("columns", {}),
            note_types=data.get("note_types", ()),
            date_order=data.get("date_order", ""),
            join_lines=data.get("join_lines", ""),
        )

    def to_json(self) -> dict[str, Any]:
        """Return the form that is stored in a job's arguments. Its keys must never change."""
        return {
            "columns": self.columns,
            "note_types": list(self.note_types),
            "date_order": self.date_order,
            "join_lines": self.join_lines,
        }
