"""The table of notes."""

from chartreview.lib.formatting import format_count
from chartreview.notes.queries import get_published_notes, iterate_note_batches
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Study
from phenotyping.exports.queries import RowIterator

NOTE_COLUMNS = ("note_id", "patient_id", "chart_id", "split", "text")
MAX_OMOP_ID = 2**31 - 1


def generate_note_rows(actor: Actor) -> RowIterator:
    for notes in iterate_note_batches(get_published_notes(actor.study)):
        record_event(actor, "notes.read", charts=notes.values_list("chart", flat=True))
        yield from notes.values_list(
            "external_id", "chart__patient__external_id", "chart__external_id", "chart__patient__split", "text"
        )


def list_omop_id_warnings(study: Study) -> list[str]:
    """Return a warning if any note id of `study` does not fit OMOP's column `note_id`, which is a 32-bit integer."""
    note_ids = get_published_notes(study).values_list("external_id", flat=True).iterator()
    invalid_count = sum(not (text.isascii() and text.isdigit() and int(text) <= MAX_OMOP_ID) for text in note_ids)
    if not invalid_count:
        return []
    return [
        f"OMOP’s note_id is a 32-bit integer, but the study has {format_count(invalid_count, 'other id')}. "
        "Substitute the ids of your NOTE table before you load this table."
    ]
