"""The result of `Estimator.explain`."""

from collections.abc import Callable, Sequence, Set
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray
from phenotyping.engine.explanation.spans import NO_SPANS, Spans
from phenotyping.engine.model_selection.calibration import ModelOutput

if TYPE_CHECKING:  # This module imports torch.
    from phenotyping.engine.inputs.chart_batch import ChartBatch


class CharacterSpan(NamedTuple):
    """The characters `start:end` of one note of one chart of a batch, with their contribution to the logit."""

    chart_index: int
    note_index: int
    start: int
    end: int
    weight: float


class Explanation(NamedTuple):
    """A model's output for a batch, with spans of the batch's tokens. Weights are uncalibrated logits."""

    output: ModelOutput
    contributions: Spans = NO_SPANS
    non_affirmed: Spans = NO_SPANS  # Evidence that does not count, such as a negated mention. Its weights are ignored.
    # Takes a mask of the contributions that are displayed, and returns further occurrences of the same evidence.
    find_echoes: Callable[[BoolArray], Spans] = lambda is_displayed: NO_SPANS
    function_words: Set[str] = frozenset()  # Normalised words that must not start or end a highlight
    topic_words: Set[str] = frozenset()  # Normalised words that are too unspecific to be a highlight by themselves
    measurements: Spans = NO_SPANS  # Those of the above spans that are never trimmed. Their weights are ignored.

    @classmethod
    def from_logits(cls, logits: FloatArray) -> Self:
        """Return an explanation with no attributions, in which a chart can be flagged without a highlight."""
        return cls(ModelOutput.from_logits(logits))

    @classmethod
    def from_character_spans(cls, charts: ChartBatch, logits: FloatArray, spans: Sequence[CharacterSpan]) -> Self:
        """Return an explanation whose contributions are `spans`, extended to whole tokens."""
        contributions = find_token_spans(charts, spans)
        has_evidence = np.bincount(contributions.charts, contributions.weights > 0, len(charts)) > 0
        return cls(ModelOutput.from_logits(logits)._replace(has_evidence=has_evidence), contributions)


def find_token_spans(charts: ChartBatch, spans: Sequence[CharacterSpan]) -> Spans:
    """Return those of `spans` that overlap a token, extended to whole tokens."""
    text = charts.tokenized.text
    first_notes = np.cumsum([0, *map(len, charts)])
    chart_indices, note_indices, starts, ends = np.array([span[:4] for span in spans], np.intp).reshape(-1, 4).T
    note_offsets = text.note_offsets[first_notes[chart_indices] + note_indices]
    first_tokens, end_tokens = text.find_token_ranges(starts + note_offsets, ends + note_offsets)
    weights = np.array([span.weight for span in spans], float)
    return Spans(chart_indices, first_tokens, end_tokens - 1, weights).select(first_tokens < end_tokens)
