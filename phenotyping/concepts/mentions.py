"""The concept mentions of notes, which are extracted on first use and then stored."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from chartreview.lib.batching import batch_by_weight
from chartreview.lib.db.expressions import ValueList
from phenotyping.concepts.models import NoteConcepts
from phenotyping.concepts.vocabularies import load_vocabulary
from phenotyping.engine.api import (
    EXTRACTION_BATCH_CHARACTERS,
    EXTRACTOR_VERSION,
    ConceptExtractor,
    Vocabulary,
    get_extractor_version,
    pack_mentions,
)

EXTRACTION_BATCH_NOTES = 500


def get_or_extract_mentions(vocabulary_id: int, text_by_note: Mapping[int, str]) -> dict[int, bytes]:
    """Return the packed mentions of each note in `text_by_note`, by the note's primary key."""
    rows = NoteConcepts.objects.filter(vocabulary=vocabulary_id, note__in=ValueList(text_by_note))
    stored = {note_id: bytes(packed) for note_id, packed in rows.values_list("note", "mentions")}
    missing_texts = {note_id: text for note_id, text in text_by_note.items() if note_id not in stored}
    if not missing_texts:
        return stored
    extracted = _extract_mentions(load_vocabulary(vocabulary_id), missing_texts)
    # Another process may be extracting the same notes. Inserting in primary key order avoids a deadlock with it.
    new_rows = (
        NoteConcepts(vocabulary_id=vocabulary_id, note_id=note_id, mentions=extracted[note_id])
        for note_id in sorted(extracted)
    )
    NoteConcepts.objects.bulk_create(new_rows, ignore_conflicts=True)
    return stored | extracted


def delete_outdated_mentions(vocabulary_id: int, note_ids: Collection[int]) -> None:
    """Delete the mentions that an earlier extractor found in `note_ids`, so that they are extracted again."""
    rows = NoteConcepts.objects.filter(vocabulary=vocabulary_id, note__in=ValueList(note_ids), from_ctakes=False)
    stored = rows.values_list("pk", "mentions")
    if outdated_pks := [pk for pk, packed in stored if get_extractor_version(bytes(packed)) < EXTRACTOR_VERSION]:
        NoteConcepts.objects.filter(pk__in=ValueList(outdated_pks)).delete()


@lru_cache(maxsize=2)
def get_extractor(vocabulary: Vocabulary) -> ConceptExtractor:
    return ConceptExtractor(vocabulary)


def _extract_mentions(vocabulary: Vocabulary, text_by_note: Mapping[int, str]) -> dict[int, bytes]:
    extractor = get_extractor(vocabulary)
    lengths = ((note_id, len(text)) for note_id, text in text_by_note.items())
    packed_by_note = {}
    for note_ids in batch_by_weight(lengths, max_size=EXTRACTION_BATCH_NOTES, max_weight=EXTRACTION_BATCH_CHARACTERS):
        batch_mentions = extractor.extract_batch([text_by_note[note_id] for note_id in note_ids])
        for note_id, mentions in zip(note_ids, batch_mentions, strict=True):
            packed_by_note[note_id] = pack_mentions(mentions, vocabulary)
    return packed_by_note
