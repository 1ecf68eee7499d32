"""The parameters that every bag-of-n-grams model has."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from phenotyping.engine.arrays import BoolArray, Float32Array, FloatArray, IndexArray
from phenotyping.engine.base import FeatureWeight
from phenotyping.engine.estimators.ngrams.counting import (
    FeatureCounts,
    NgramHashes,
    compute_feature_values,
    compute_sublinear_tf,
    get_ngram_names,
    hash_ngrams,
    iterate_ngram_hashes,
)
from phenotyping.engine.estimators.symbol_estimator import Parameters
from phenotyping.engine.limits import MAX_FILTER_WIDTH
from phenotyping.engine.preprocessing.symbols import (
    FIRST_SYMBOL_ID,
    NEGATED_PREFIX,
    PADDING_ID,
    SymbolIds,
    get_concept_id,
)
from phenotyping.engine.serialization.validation import validate_array, validate_condition


@dataclass(frozen=True)
class NgramParameters(Parameters, ABC):
    """The parameters of a model in which each feature is one n-gram."""

    STORAGE_KEYS = Parameters.STORAGE_KEYS | {"ngrams": "ngrams"}

    ngrams: SymbolIds  # [features, maximum length], padded at the end

    @abstractmethod
    def compute_logits(self, counts: FeatureCounts, fold_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return each chart's logit, and the contribution of each entry of `counts` to it."""

    @cached_property
    def ngram_lengths(self) -> IndexArray:
        return np.asarray((self.ngrams != PADDING_ID).sum(1))

    def validate(self) -> None:
        super().validate()
        shape = (None, range(1, MAX_FILTER_WIDTH + 1))
        validate_array(self.ngrams, "n-grams", np.int32, shape, PADDING_ID, self.id_count - 1)
        is_symbol = self.ngrams >= FIRST_SYMBOL_ID
        is_left_aligned = is_symbol[:, 0].all() and (is_symbol[:, 1:] <= is_symbol[:, :-1]).all()
        validate_condition(is_left_aligned and (self.ngrams[~is_symbol] == PADDING_ID).all(), "an n-gram has a gap")
        validate_condition(len(np.unique(self.ngrams[is_symbol])) == len(self.symbols), "a symbol is in no feature")

    def get_frequency_factors(self, frequencies: IndexArray) -> FloatArray:
        """Return the ratio of a feature's value at each of `frequencies` to its value for one occurrence."""
        return np.ones(len(frequencies))

    def find_occurrences(self, ids: SymbolIds) -> tuple[IndexArray, IndexArray]:
        """Return the start position and the feature index of every occurrence of a feature in `ids`."""
        feature_hashes, feature_indices = self._hash_index
        if not len(feature_hashes):
            return np.empty(0, np.intp), np.empty(0, np.intp)
        positions = []
        features = []
        for starts, hashes in iterate_ngram_hashes(ids, self.ngrams.shape[1]):
            rows = np.searchsorted(feature_hashes, hashes).clip(max=len(feature_hashes) - 1)
            is_feature = feature_hashes[rows] == hashes
            positions.append(starts[is_feature])
            features.append(feature_indices[rows[is_feature]])
        return np.concatenate(positions), np.concatenate(features)

    def rank_features(self, weights: FloatArray) -> list[FeatureWeight]:
        """Return the features by descending `weights`."""
        features = [
            FeatureWeight(name, weight, get_concept_id(name), name.startswith(NEGATED_PREFIX))
            for name, weight in zip(get_ngram_names(self.ngrams, self.symbols), weights.tolist(), strict=True)
        ]
        return sorted(features, key=lambda feature: (-feature.weight, feature.name))

    @cached_property
    def _hash_index(self) -> tuple[NgramHashes, IndexArray]:
        """The features' hashes in sorted order, and the feature index of each."""
        return np.unique(hash_ngrams(self.ngrams), return_index=True)


@dataclass(frozen=True)
class TfidfParameters(NgramParameters):
    """The parameters of a model whose feature values are either TF-IDF or binary."""

    STORAGE_KEYS = NgramParameters.STORAGE_KEYS | {"idf": "idf", "is_normalized": "is_normalised"}

    idf: Float32Array  # [features], or empty for binary features
    is_normalized: BoolArray  # Scalar: whether a chart's TF-IDF vector is scaled to unit length

    def validate(self) -> None:
        super().validate()
        validate_array(self.idf, "TF-IDF weights", np.float32, (len(self.ngrams) if self.idf.size else 0,), minimum=1)
        validate_array(self.is_normalized, "flags", np.bool_, ())

    def get_frequency_factors(self, frequencies: IndexArray) -> FloatArray:
        return compute_sublinear_tf(frequencies) if len(self.idf) else super().get_frequency_factors(frequencies)

    def get_feature_values(self, counts: FeatureCounts) -> Float32Array:
        return compute_feature_values(counts, self.idf, normalize=bool(self.is_normalized))
