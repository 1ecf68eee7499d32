"""A chart's corrections, prepared for the chart page and its note viewer."""

from typing import NamedTuple

from annotations.phenotypes.marks import build_phenotype_mark
from chartreview.notes.models import Chart
from chartreview.notes.viewer import DisplayedChart, Excerpt, Mark, build_excerpt
from chartreview.studies.access import Actor
from phenotyping.corrections.actions import can_undo_correction
from phenotyping.corrections.models import Correction
from phenotyping.corrections.queries import get_active_corrections

EXCERPT_CONTEXT_LENGTH = 22


class DisplayedCorrection(NamedTuple):
    correction: Correction
    mark: Mark
    excerpt: Excerpt
    can_undo: bool


def list_chart_corrections(actor: Actor, chart: Chart, displayed_chart: DisplayedChart) -> list[DisplayedCorrection]:
    """Return the active corrections of `chart` in text order. The caller must check that `actor` is not blinded."""
    corrections = get_active_corrections(actor.study).filter(chart=chart)
    corrections = corrections.select_related("phenotype", "author").order_by("note_id", "start")
    texts = displayed_chart.get_texts({correction.note_id for correction in corrections})
    return [
        DisplayedCorrection(
            correction=correction,
            mark=_build_mark(correction),
            excerpt=build_excerpt(texts[correction.note_id], correction.start, correction.end, EXCERPT_CONTEXT_LENGTH),
            can_undo=can_undo_correction(actor, correction),
        )
        for correction in corrections
    ]


def _build_mark(correction: Correction) -> Mark:
    phenotype = correction.phenotype
    return build_phenotype_mark(
        phenotype,
        correction.note_id,
        correction.start,
        correction.end,
        symbol=phenotype.symbol,
        style=f"correction {correction.style}",
        title=f"{correction.verdict} of {phenotype}, says {correction.author.username}",
    )
