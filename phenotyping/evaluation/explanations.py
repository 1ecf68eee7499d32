"""The ranked phrases of a global explanation, with the example excerpts that a user may see."""

from collections.abc import Mapping
from typing import TypedDict

from annotations.blinding import build_unblinded_filter, record_reveal
from chartreview.notes.models import Note
from chartreview.notes.viewer import Excerpt, build_excerpt
from chartreview.studies.access import Actor
from phenotyping.evaluation.models import GlobalExplanation

EXAMPLES_PER_PHRASE = 2


class RankedPhrase(TypedDict):
    """The stored form of a phrase in `GlobalExplanation`."""

    text: str
    score: float
    charts: int
    """The number of charts in which it is highlighted."""
    places: list[tuple[int, int, int, int]]
    """Its strongest occurrences, each as chart id, note id, start offset and end offset."""


class VisiblePhrase(TypedDict):
    """A phrase as the page and the API show it. The keys are API fields."""

    text: str
    score: float
    charts: int
    examples: list[tuple[int, Excerpt]]
    """Each a chart id and an excerpt of that chart."""


def list_visible_phrases(actor: Actor, explanation: GlobalExplanation) -> dict[str, list[VisiblePhrase]]:
    """Return the phrases by ranking, omitting those whose examples are all in charts to which `actor` is blinded."""
    rankings: dict[str, list[RankedPhrase]] = {
        "contribution": explanation.by_contribution,
        "saliency": explanation.by_saliency or [],
    }
    all_phrases = [*rankings["contribution"], *rankings["saliency"]]
    note_ids = {note_id for phrase in all_phrases for _, note_id, _, _ in phrase["places"]}
    note_texts = dict(Note.objects.filter(build_unblinded_filter(actor), pk__in=note_ids).values_list("pk", "text"))

    visible_rankings = {}
    revealed_chart_ids = []
    for ranking, phrases in rankings.items():
        candidates = (_add_examples(phrase, note_texts) for phrase in phrases)
        visible_rankings[ranking] = [phrase for phrase in candidates if phrase["examples"]]
        for phrase in visible_rankings[ranking]:
            revealed_chart_ids += [chart_id for chart_id, _ in phrase["examples"]]
    record_reveal(actor, "phrases", revealed_chart_ids)
    return visible_rankings


def _add_examples(phrase: RankedPhrase, note_texts: Mapping[int, str]) -> VisiblePhrase:
    examples = [
        (chart_id, build_excerpt(note_texts[note_id], start, end))
        for chart_id, note_id, start, end in phrase["places"]
        if note_id in note_texts
    ]
    return VisiblePhrase(
        text=phrase["text"], score=phrase["score"], charts=phrase["charts"], examples=examples[:EXAMPLES_PER_PHRASE]
    )
