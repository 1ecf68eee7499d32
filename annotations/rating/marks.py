"""Builds the note viewer's marks for a rating's evidence."""

from collections.abc import Iterator

from annotations.phenotypes.marks import build_phenotype_mark
from annotations.rating.models import Rating
from chartreview.notes.viewer import Mark


def build_evidence_marks(rating: Rating, rater_name: str) -> Iterator[Mark]:
    phenotype = rating.phenotype
    title = f"{rater_name}’s evidence for {phenotype}"
    for note_id, start, end in rating.evidence:
        yield build_phenotype_mark(phenotype, note_id, start, end, symbol=phenotype.symbol, style="for", title=title)
