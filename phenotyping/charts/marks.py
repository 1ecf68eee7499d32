"""Conversion of a model's highlights into the marks that the note viewer draws."""

from bisect import bisect
from collections.abc import Mapping, Sequence

from annotations.phenotypes.marks import build_phenotype_mark
from annotations.phenotypes.models import Phenotype
from chartreview.notes.viewer import Mark
from phenotyping.corrections.reasons import DEFAULT_REASON, NoteSpan
from phenotyping.engine.api import Highlight

STRENGTH_BOUNDARIES = (1.0, 3.0)  # In log odds. They separate the three depths of colour.


def build_highlight_marks(
    phenotype: Phenotype,
    highlights: Sequence[Highlight],
    note_ids: Sequence[int],
    *,
    flagged: bool,
    reasons: Mapping[NoteSpan, str] | None = None,
) -> list[Mark]:
    """Return one mark for each highlight, in order. `note_ids` are the notes that `Highlight.note` indexes.

    Weak highlights are minor, so that they do not crowd the note when all phenotypes are shown. The top highlight
    of a `flagged` chart is never minor. `reasons` say why highlights of weight 0 are not counted.
    """
    marks = []
    for index, highlight in enumerate(highlights):
        direction = "for" if highlight.weight > 0 else "against"
        strength = 1 + bisect(STRENGTH_BOUNDARIES, abs(highlight.weight))
        style = f"{direction} echo" if highlight.echo else direction
        title = f"{phenotype}: {_describe_highlight(highlight, direction)}"
        if highlight.weight == 0:
            style += " uncounted"
            title = f"{phenotype}. {(reasons or {}).get(get_note_span(highlight, note_ids), DEFAULT_REASON)}"
        mark = build_phenotype_mark(
            phenotype,
            note=note_ids[highlight.note],
            start=highlight.start,
            end=highlight.end,
            symbol=phenotype.symbol,
            style=style,
            title=title,
            strength=strength,
            minor=strength == 1 and not (flagged and index == 0),
        )
        marks.append(mark)
    return marks


def get_note_span(highlight: Highlight, note_ids: Sequence[int]) -> NoteSpan:
    return note_ids[highlight.note], highlight.start, highlight.end


def _describe_highlight(highlight: Highlight, direction: str) -> str:
    contribution = "repeated, so not counted again" if highlight.echo else f"{highlight.weight:+.1f} log odds"
    return f"evidence {direction} ({contribution})"
