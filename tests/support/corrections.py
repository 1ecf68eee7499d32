"""Records corrections in process."""

from chartreview.notes.models import Note
from phenotyping.corrections.actions import create_correction


def correct_phrase(actor, note_id, phrase, *, is_evidence=True, phenotype="Alcohol", **options):
    note = Note.objects.get(study=actor.study, external_id=note_id)
    start = note.text.index(phrase)
    phenotype = actor.study.phenotypes.get(name=phenotype)
    return create_correction(
        actor=actor,
        phenotype=phenotype,
        note=note,
        start=start,
        end=start + len(phrase),
        is_evidence=is_evidence,
        **options,
    )
