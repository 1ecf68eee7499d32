"""Concept mentions as marks for the note viewer."""

from collections.abc import Iterator, Sequence

from chartreview.notes.models import Note
from chartreview.notes.viewer import Mark
from chartreview.studies.models import Study
from phenotyping.concepts.mentions import get_or_extract_mentions
from phenotyping.concepts.vocabularies import get_vocabularies, load_vocabulary
from phenotyping.engine.api import MODIFIER_NAMES, unpack_mentions

CONCEPT_COLOUR = 8  # All concepts share one colour, because different colours denote phenotypes.


def build_concept_marks(study: Study, notes: Sequence[Note]) -> Iterator[Mark]:
    study_vocabulary = get_vocabularies(study).first()
    if study_vocabulary is None:
        return
    vocabulary = load_vocabulary(study_vocabulary.pk)
    packed_by_note = get_or_extract_mentions(study_vocabulary.pk, {note.pk: note.text for note in notes})
    for note in notes:
        for mention in unpack_mentions(packed_by_note[note.pk], vocabulary).to_mentions(vocabulary):
            concept = vocabulary.concepts[mention.concept_id]
            modifiers = [MODIFIER_NAMES[modifier] for modifier in mention.modifiers]
            yield Mark(
                note=note.pk,
                start=mention.start,
                end=mention.end,
                group="concepts",
                colour=CONCEPT_COLOUR,
                symbol="",
                style=" ".join(["concept", *modifiers]),
                title=", ".join([f"{concept.name} ({concept.id})", concept.group, *modifiers]),
                minor=True,
            )
