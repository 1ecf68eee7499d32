"""The table of the measurements in notes."""

from operator import attrgetter

from chartreview.notes.queries import get_published_notes, iterate_note_batches
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_event
from phenotyping.engine.api import MODIFIER_NAMES, NOT_AFFIRMED, classify_measurements, extract_measurements
from phenotyping.exports.queries import RowIterator

MEASUREMENT_FIELDS = ("start", "end", "name", "value", "unit", "quantity", "comparator", "low", "high")
MEASUREMENT_COLUMNS = ("note_id", *MEASUREMENT_FIELDS, *(MODIFIER_NAMES[modifier] for modifier in NOT_AFFIRMED))

_get_fields = attrgetter(*MEASUREMENT_FIELDS)


def generate_measurement_rows(actor: Actor) -> RowIterator:
    for batch in iterate_note_batches(get_published_notes(actor.study)):
        notes = list(batch.values_list("chart", "external_id", "text"))
        record_event(actor, "notes.read", charts=[chart_id for chart_id, _, _ in notes])
        texts = [text for _, _, text in notes]
        pairs_by_note = classify_measurements(texts, list(map(extract_measurements, texts)))
        for (_, note_id, _), pairs in zip(notes, pairs_by_note, strict=True):
            for measurement, modifiers in pairs:
                yield (note_id, *_get_fields(measurement), *(modifier in modifiers for modifier in NOT_AFFIRMED))
