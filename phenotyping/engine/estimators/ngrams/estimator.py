"""The base class of the bag-of-n-grams estimators, and their forward pass."""

from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.estimators.ngrams.counting import count_features
from phenotyping.engine.estimators.ngrams.parameters import NgramParameters
from phenotyping.engine.estimators.symbol_estimator import Predictor, SymbolEstimator
from phenotyping.engine.explanation.spans import NO_SPANS, Spans
from phenotyping.engine.inputs.names import has_only_concepts
from phenotyping.engine.model_selection.calibration import ModelOutput
from phenotyping.engine.setting_specs import BooleanSetting, NumberSetting, SettingSpecs

if TYPE_CHECKING:  # This module imports torch.
    from phenotyping.engine.preprocessing.batch import SymbolBatch

# A dense model gives every word some weight. Without this cut-off, merging would join irrelevant words into phrases.
MIN_FRACTION_OF_TOP_CONTRIBUTION = 0.2


class NgramEstimator[P: NgramParameters](SymbolEstimator[P]):
    def build_predictor(self, shared_vectors: WordVectors | None) -> Predictor:
        return partial(NgramPrediction, self.parameters)


def get_feature_setting_specs(input: str, *, ngrams: int = 1, tfidf: bool = False) -> SettingSpecs:
    """Return the settings that define the features. `ngrams` and `tfidf` are the defaults for an input with words."""
    if has_only_concepts(input):  # The order of concepts carries little information.
        return {"ngrams": NumberSetting(1, 1, 1), "tfidf": BooleanSetting(True)}
    return {"ngrams": NumberSetting(ngrams, 1, 5, (1, 2, 3)), "tfidf": BooleanSetting(tfidf)}


class _Occurrences(NamedTuple):
    spans: Spans
    is_first: BoolArray  # Whether it is the feature's first occurrence in its chart
    contribution_indices: IndexArray  # The index of that first occurrence among all first occurrences


class NgramPrediction:
    """A `SymbolPrediction` that puts a feature's contribution on its first occurrence, and echoes on the others."""

    def __init__(self, parameters: NgramParameters, batch: SymbolBatch, fold_weights: FloatArray) -> None:
        self._parameters = parameters
        self._positions, self._features = parameters.find_occurrences(batch.symbol_ids.numpy(force=True))
        self._charts = np.searchsorted(batch.chart_bounds.numpy(force=True), self._positions, "right") - 1
        self._counts = count_features(self._charts, self._features)
        logits, self._entry_weights = parameters.compute_logits(self._counts, fold_weights)
        has_evidence = np.bincount(self._counts.charts, self._entry_weights > 0, len(logits)) > 0
        self.output = ModelOutput(logits, has_evidence, np.zeros_like(has_evidence))

    def get_contributions(self) -> Spans:
        return self._occurrences.spans.select(self._occurrences.is_first)

    def get_non_affirmed(self) -> Spans:
        return NO_SPANS

    def find_echoes(self, is_displayed: BoolArray) -> Spans:
        spans, is_first, contribution_indices = self._occurrences
        return spans.select(~is_first & is_displayed[contribution_indices])

    @cached_property
    def _occurrences(self) -> _Occurrences:
        """The occurrences of the significant entries, sorted by entry and position."""
        counts = self._counts
        entries = np.repeat(np.arange(len(counts.charts)), counts.frequencies)
        is_significant = self._find_significant_entries()[entries]
        entries = entries[is_significant]
        firsts = self._positions[np.argsort(self._charts << 32 | self._features, kind="stable")[is_significant]]
        lasts = firsts + self._parameters.ngram_lengths[counts.features[entries]] - 1
        is_first = np.diff(entries, prepend=-1) > 0
        # An echo has the weight of a single occurrence. Otherwise a word that matters only because it is frequent
        # would be highlighted throughout the chart.
        frequency_factors = self._parameters.get_frequency_factors(counts.frequencies[entries])
        weights = self._entry_weights[entries] / np.where(is_first, 1, frequency_factors)
        return _Occurrences(Spans(counts.charts[entries], firsts, lasts, weights), is_first, is_first.cumsum() - 1)

    def _find_significant_entries(self) -> BoolArray:
        """Return whether each entry's contribution is large relative to its chart's largest of the same sign."""
        magnitudes = abs(self._entry_weights)
        groups = self._counts.charts * 2 + (self._entry_weights > 0)
        group_maxima = np.zeros(len(self.output.logits) * 2)
        np.maximum.at(group_maxima, groups, magnitudes)
        return np.asarray((magnitudes > 0) & (magnitudes >= MIN_FRACTION_OF_TOP_CONTRIBUTION * group_maxima[groups]))
