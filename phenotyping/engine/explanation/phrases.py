"""Merging and filtering of contributions into highlights."""

from functools import partial

import numpy as np

from phenotyping.engine.arrays import BoolArray, IndexArray
from phenotyping.engine.explanation.boundaries import (
    extend_to_compounds,
    has_other_word,
    join_adjacent,
    trim_function_words,
)
from phenotyping.engine.explanation.contributions import Explanation
from phenotyping.engine.explanation.highlights import MAX_HIGHLIGHT_LENGTH
from phenotyping.engine.explanation.spans import Spans
from phenotyping.engine.inputs.chart_batch import ChartBatch
from phenotyping.engine.inputs.encoding import TokenizedCharts

MIN_HIGHLIGHT_WEIGHT = 0.4  # In calibrated logits. Spurious filter activations fall below this threshold.
MAX_HIGHLIGHT_TOKENS = 10


def build_highlights(
    charts: ChartBatch, explanation: Explanation, *, slope: float, is_flagged: BoolArray
) -> list[bytes]:
    """Return each chart's packed highlights. `slope` converts the weights to calibrated logits."""
    if not explanation.contributions.size and not explanation.non_affirmed.size:
        return [b""] * len(charts)
    build_phrases = partial(_build_phrases, charts.tokenized, explanation)
    contributions = explanation.contributions.scale(slope)
    phrases = build_phrases(contributions)
    is_specific = has_other_word(charts.tokenized, phrases, explanation.topic_words | explanation.function_words)
    phrases = _select_displayed(phrases, is_specific, is_flagged)

    # A mention that does not count is displayed with weight 0, so that a reader can see that and correct it.
    # Merging groups spans by the sign of their weight, so these have weight 1 until they are merged.
    uncounted = build_phrases(explanation.non_affirmed._replace(weights=np.ones(explanation.non_affirmed.size)))
    displayed = Spans.concatenate([phrases, uncounted.select(~uncounted.overlaps(phrases)).scale(0)])

    repeats = explanation.find_echoes(contributions.overlaps(phrases)).scale(slope)
    repeats = build_phrases(repeats.select(~repeats.overlaps(displayed)))
    is_displayed = (abs(repeats.weights) >= MIN_HIGHLIGHT_WEIGHT) & ~repeats.overlaps(displayed)
    return charts.tokenized.pack_highlights(displayed, repeats.select(is_displayed))


def _select_displayed(phrases: Spans, is_specific: BoolArray, is_flagged: BoolArray) -> Spans:
    """Return the specific phrases of at least `MIN_HIGHLIGHT_WEIGHT`, and the top phrase of every flagged chart."""
    top_weights = np.zeros(len(is_flagged))
    np.maximum.at(top_weights, phrases.charts, phrases.weights)
    explains_flag = (phrases.weights == top_weights[phrases.charts]) & is_flagged[phrases.charts]
    return phrases.select(explains_flag | (is_specific & (abs(phrases.weights) >= MIN_HIGHLIGHT_WEIGHT)))


def _build_phrases(tokenized: TokenizedCharts, explanation: Explanation, spans: Spans) -> Spans:
    """Merge the overlapping and adjacent `spans` of each sign, and adjust their edges to whole phrases."""

    def is_too_long(first_token_indices: IndexArray, last_token_indices: IndexArray) -> BoolArray:
        token_counts = last_token_indices - first_token_indices + 1
        character_counts = tokenized.ends[last_token_indices] - tokenized.starts[first_token_indices]
        return np.asarray((token_counts > MAX_HIGHLIGHT_TOKENS) | (character_counts > MAX_HIGHLIGHT_LENGTH))

    spans = extend_to_compounds(tokenized, spans)
    positive = join_adjacent(tokenized, spans.select(spans.weights > 0)).merge(is_too_long)
    negative = join_adjacent(tokenized, spans.select(spans.weights < 0)).merge(is_too_long)
    return trim_function_words(
        tokenized, Spans.concatenate([positive, negative]), explanation.function_words, explanation.measurements
    )
