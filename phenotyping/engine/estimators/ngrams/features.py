"""Selection of the n-gram features of a training set, and its design matrix."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from phenotyping.engine.arrays import BoolArray, Float32Array, IndexArray
from phenotyping.engine.estimators.ngrams.counting import (
    FeatureCounts,
    NgramHashes,
    compute_feature_values,
    count_features,
    get_ngram_names,
    iterate_ngram_hashes,
)
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, PADDING_ID, SymbolIds


class DesignMatrix:
    """A training set in scikit-learn's format. The features and IDF use all of its charts and none of the labels."""

    def __init__(self, data: TrainingData, *, normalize: bool = True) -> None:
        self._data = data
        self._normalize = normalize
        self._ngrams, counts = select_ngrams(data, range(1, data.settings["ngrams"] + 1))
        self.feature_count = len(self._ngrams)
        self._idf = _compute_idf(counts, len(data.charts)) if data.settings["tfidf"] else np.empty(0, np.float32)
        values = compute_feature_values(counts, self._idf, normalize=normalize)
        # scikit-learn rejects a matrix without columns, and a column of zeros changes nothing.
        self._matrix = build_sparse_matrix(counts, values, (len(data.charts), max(self.feature_count, 1)))

    def iterate_folds(self) -> Iterator[tuple[csr_array, BoolArray]]:
        """Yield each fold's training matrix and labels."""
        for rows in self._data.context.iterate_training_rows():
            yield self._matrix[rows], self._data.labels[rows]

    def get_tfidf_fields(self, features: IndexArray) -> dict[str, Any]:
        """Return the fields of `TfidfParameters` that describe the `features` at these indices."""
        symbols, ngrams = drop_unused_symbols(self._ngrams[features], self._data.symbols)
        idf = self._idf[features] if len(self._idf) else self._idf
        return {"symbols": symbols, "ngrams": ngrams, "idf": idf, "is_normalized": np.array(self._normalize)}


def select_ngrams(data: TrainingData, lengths: Sequence[int]) -> tuple[SymbolIds, FeatureCounts]:
    """Return the n-grams of these `lengths` that may be learned, padded to one length, and their counts."""
    ngram_blocks = []
    count_blocks = []
    feature_count = 0
    for length in lengths:
        ngrams, counts = _select_ngrams_of_length(data, length)
        count_blocks.append(counts._replace(features=counts.features + feature_count))
        feature_count += len(ngrams)
        ngram_blocks.append(np.pad(ngrams, ((0, 0), (0, max(lengths) - length)), constant_values=PADDING_ID))
    counts = FeatureCounts._make(map(np.concatenate, zip(*count_blocks, strict=True)))
    order = np.argsort(counts.charts, kind="stable")
    return np.concatenate(ngram_blocks), FeatureCounts._make(column[order] for column in counts)


def build_sparse_matrix(counts: FeatureCounts, values: NDArray[Any], shape: tuple[int, int]) -> csr_array:
    # scikit-learn accepts only 32-bit indices.
    return csr_array((values, (counts.charts.astype(np.int32), counts.features.astype(np.int32))), shape)


def drop_unused_symbols(ngrams: SymbolIds, symbols: Sequence[str]) -> tuple[list[str], SymbolIds]:
    """Return the `symbols` that occur in `ngrams`, and `ngrams` with ids for only those."""
    used_ids = np.unique(ngrams[ngrams != PADDING_ID])
    new_ngrams = np.where(ngrams == PADDING_ID, PADDING_ID, np.searchsorted(used_ids, ngrams) + FIRST_SYMBOL_ID)
    return [symbols[id - FIRST_SYMBOL_ID] for id in used_ids.tolist()], new_ngrams.astype(np.int32)


def _select_ngrams_of_length(data: TrainingData, length: int) -> tuple[SymbolIds, FeatureCounts]:
    context = data.context
    hashes, positions, frequencies = zip(*(_count_chart_ngrams(chart, length) for chart in data.charts), strict=True)
    entry_charts = np.repeat(np.arange(len(hashes)), list(map(len, hashes)))
    distinct_hashes, entry_ngrams = np.unique(np.concatenate(hashes), return_inverse=True)
    _, chart_groups = np.unique(context.patient_groups, return_inverse=True)
    patient_counts = np.bincount(count_features(chart_groups[entry_charts], entry_ngrams).features)
    is_selected = patient_counts >= context.min_feature_patients

    # A hash cannot be inverted, so each n-gram's ids are read from one of its occurrences.
    chart_offsets = np.cumsum([0, *map(len, data.charts)])
    starts = np.empty(len(distinct_hashes), np.intp)
    starts[entry_ngrams] = np.concatenate(positions) + chart_offsets[entry_charts]
    ngrams = np.concatenate(data.charts)[starts[is_selected, None] + np.arange(length)]
    if context.allowed_features is not None and data.input != "dictionary":
        names = get_ngram_names(ngrams, data.symbols)
        is_allowed = np.array([name in context.allowed_features for name in names], bool)
        ngrams = ngrams[is_allowed]
        is_selected[np.flatnonzero(is_selected)] = is_allowed

    is_kept = is_selected[entry_ngrams]
    features = (is_selected.cumsum() - 1)[entry_ngrams[is_kept]]
    return ngrams, FeatureCounts(entry_charts[is_kept], features, np.concatenate(frequencies)[is_kept])


def _count_chart_ngrams(chart: SymbolIds, length: int) -> tuple[NgramHashes, IndexArray, IndexArray]:
    """Return each distinct n-gram's hash, one position and frequency, so that a long chart takes little memory."""
    *_, (positions, hashes) = iterate_ngram_hashes(chart, length)
    order = np.argsort(hashes)
    distinct_hashes, first_rows, frequencies = np.unique(hashes[order], return_index=True, return_counts=True)
    return distinct_hashes, positions[order[first_rows]], frequencies


def _compute_idf(counts: FeatureCounts, chart_count: int) -> Float32Array:
    document_frequencies = np.bincount(counts.features)
    return np.asarray(1 + np.log((1 + chart_count) / (1 + document_frequencies)), np.float32)
