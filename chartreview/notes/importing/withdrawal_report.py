"""Reporting the notes of earlier imports that a file withdraws or replaces. An import never deletes a note."""

from collections.abc import Mapping

from chartreview.lib.db.expressions import ValueList
from chartreview.lib.formatting import format_count
from chartreview.notes.models import Import, Note
from chartreview.notes.skipped_rows import SkippedRows

WITHDRAWS_STORED_NOTE_REASON = "Withdraws or replaces a note that an earlier import stored"


def report_withdrawn_notes(source: Import, withdrawn_ids: Mapping[str, int], skipped: SkippedRows) -> list[str]:
    """Return a warning if an import before `source` stored any of `withdrawn_ids`, and add their rows to `skipped`.

    `withdrawn_ids` maps a note id to the number of the row that withdraws or replaces it.
    """
    if not withdrawn_ids:
        return []
    notes = Note.objects.filter(study=source.study_id, external_id__in=ValueList(list(withdrawn_ids), "text"))
    stored_ids = notes.exclude(source=source).values_list("external_id", flat=True)
    row_numbers = sorted(withdrawn_ids[note_id] for note_id in stored_ids)
    for row_number in row_numbers:
        skipped.add(WITHDRAWS_STORED_NOTE_REASON, row_number)
    if not row_numbers:
        return []
    return [
        f"Warning: the study still holds {format_count(len(row_numbers), 'note')} that this file withdraws or "
        "replaces. Undo the earlier import, and import its notes again without those, or together with this file."
    ]
