"""The side panel of the chart page, which has one section for each phenotype."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from annotations.labels.models import Label
from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.models import Phenotype
from chartreview.notes.models import Chart
from chartreview.notes.viewer import DisplayedChart, Excerpt, Mark, build_excerpt
from chartreview.studies.access import Actor
from chartreview.studies.models import Study
from phenotyping.charts.marks import build_highlight_marks, get_note_span
from phenotyping.classifiers.models import Prediction
from phenotyping.classifiers.queries import get_active_models
from phenotyping.classifiers.ranks import compute_ranks
from phenotyping.corrections.marks import DisplayedCorrection
from phenotyping.corrections.reasons import DEFAULT_REASON, NoteSpan, describe_uncounted_spans
from phenotyping.engine.api import Highlight, unpack_highlights

MAX_PHRASES_FOR = 4
MAX_PHRASES_AGAINST = 2
MAX_UNCOUNTED_PHRASES = 2
EXCERPT_CONTEXT_LENGTH = 22


@dataclass
class TopPhrase:
    mark_index: int
    weight: float
    excerpt: Excerpt
    is_rejected: bool
    """Whether a reviewer's correction says that it is not evidence."""
    reason: str
    """Why it is not counted, if its weight is 0."""


@dataclass
class PhenotypePanel:
    """One phenotype's section. A mark index refers to the page's list of marks, so a click can scroll to the mark."""

    phenotype: Phenotype
    label: Label | None
    prediction: Prediction | None
    corrections: list[tuple[int, DisplayedCorrection]]
    """Each with its mark index."""
    phrases: list[TopPhrase] = field(default_factory=list)
    rank: int | None = None
    """Set if the model only ranks."""
    shows_attribution: bool = False
    """Whether the highlights are integrated gradients instead of the prediction's own."""

    @property
    def leading_phrase(self) -> TopPhrase | None:
        """The phrase for the panel's overview, if the model flags the chart, or only ranks it and found evidence."""
        if not (self.prediction and self.phrases):
            return None
        has_ranking_evidence = self.prediction.model.ranks_only and self.phrases[0].weight > 0
        return self.phrases[0] if self.prediction.is_flagged or has_ranking_evidence else None


def build_panels(
    study: Study,
    chart: Chart,
    displayed_chart: DisplayedChart,
    corrections: list[DisplayedCorrection],
    *,
    attribution_phenotype_id: int | None,
) -> tuple[list[PhenotypePanel], list[Mark]]:
    """Return a panel for each phenotype, and the marks that the panels refer to.

    The panel of `attribution_phenotype_id` shows the word-level attribution, if one is stored.
    """
    labels = {label.phenotype_id: label for label in get_settled_labels(study).filter(chart=chart)}
    predictions = _get_predictions_by_phenotype(study, chart)
    highlights_by_phenotype = {key: unpack_highlights(bytes(row.highlights)) for key, row in predictions.items()}
    reasons = _describe_uncounted(chain.from_iterable(highlights_by_phenotype.values()), displayed_chart)
    panels = []
    marks: list[Mark] = []
    for phenotype in study.phenotypes.select_related("definition"):
        own_corrections = [shown for shown in corrections if shown.correction.phenotype_id == phenotype.pk]
        prediction = predictions.get(phenotype.pk)
        indexed_corrections = list(enumerate(own_corrections, start=len(marks)))
        panel = PhenotypePanel(phenotype, labels.get(phenotype.pk), prediction, indexed_corrections)
        panels.append(panel)
        marks += [shown.mark for shown in own_corrections]
        if prediction is None:
            continue
        prediction.model.phenotype = phenotype  # Saves a query for each model.
        attribution = None
        if phenotype.pk == attribution_phenotype_id:
            attribution = chart.attributions.filter(model=prediction.model).first()
        highlights = (
            unpack_highlights(bytes(attribution.highlights)) if attribution else highlights_by_phenotype[phenotype.pk]
        )
        panel.shows_attribution = attribution is not None
        add_highlights(panel, highlights, displayed_chart, marks, reasons)
    return panels, marks


def add_highlights(
    panel: PhenotypePanel,
    highlights: list[Highlight],
    displayed_chart: DisplayedChart,
    marks: list[Mark],
    reasons: Mapping[NoteSpan, str] | None = None,
) -> None:
    """Set the phrases of `panel` from `highlights`, and append a mark for each highlight to `marks`.

    Passing the `reasons` of all panels saves running the context rules for each.
    """
    if reasons is None:
        reasons = _describe_uncounted(highlights, displayed_chart)
    corrections = [shown for _, shown in panel.corrections]
    panel.phrases = _list_top_phrases(highlights, corrections, displayed_chart, reasons, first_mark_index=len(marks))
    has_leading_phrase = panel.leading_phrase is not None
    marks += build_highlight_marks(
        panel.phenotype, highlights, displayed_chart.note_ids, flagged=has_leading_phrase, reasons=reasons
    )


def add_ranks(actor: Actor, panels: list[PhenotypePanel]) -> None:
    """Set the `rank` of each of `panels` whose model only ranks."""
    for panel in panels:
        if panel.prediction and panel.prediction.model.ranks_only:
            [panel.rank] = compute_ranks(actor, panel.prediction.model, [panel.prediction.probability]).values()


def _describe_uncounted(highlights: Iterable[Highlight], displayed_chart: DisplayedChart) -> dict[NoteSpan, str]:
    spans = {get_note_span(highlight, displayed_chart.note_ids) for highlight in highlights if highlight.weight == 0}
    return describe_uncounted_spans(spans, displayed_chart.get_texts({note_id for note_id, _, _ in spans}))


def _get_predictions_by_phenotype(study: Study, chart: Chart) -> dict[int, Prediction]:
    predictions = (
        Prediction.objects.filter(chart=chart, model__in=get_active_models(study))
        .select_related("model__definition")
        .defer("model__settings", "model__search", "model__losses")
    )
    return {prediction.model.phenotype_id: prediction for prediction in predictions}


def _list_top_phrases(
    highlights: list[Highlight],
    corrections: list[DisplayedCorrection],
    displayed_chart: DisplayedChart,
    reasons: Mapping[NoteSpan, str],
    *,
    first_mark_index: int,
) -> list[TopPhrase]:
    """Return the strongest phrases for and against the phenotype. `highlights` are in descending order of weight."""
    indices = [index for index, highlight in enumerate(highlights) if not highlight.echo]
    indices_for = [index for index in indices if highlights[index].weight > 0]
    indices_against = [index for index in indices if highlights[index].weight < 0]
    uncounted_indices = [index for index in indices if highlights[index].weight == 0]
    top_indices = [
        *indices_for[:MAX_PHRASES_FOR],
        *uncounted_indices[:MAX_UNCOUNTED_PHRASES],
        *indices_against[-MAX_PHRASES_AGAINST:],
    ]
    note_ids = [displayed_chart.note_ids[highlights[index].note] for index in top_indices]
    texts = displayed_chart.get_texts(note_ids)
    rejections = [shown.correction for shown in corrections if not shown.correction.is_evidence]
    phrases = []
    for index, note_id in zip(top_indices, note_ids, strict=True):
        _, start, end, weight, _ = highlights[index]
        excerpt = build_excerpt(texts[note_id], start, end, context_length=EXCERPT_CONTEXT_LENGTH)
        is_rejected = any(rejection.overlaps(note_id, start, end) for rejection in rejections)
        reason = "" if weight else reasons.get((note_id, start, end), DEFAULT_REASON)
        phrases.append(TopPhrase(first_mark_index + index, weight, excerpt, is_rejected, reason))
    return phrases
