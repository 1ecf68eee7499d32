"""Vectorised n-gram counting, in which an n-gram is identified by a 64-bit hash of its ids."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phenotyping.engine.arrays import Float32Array, FloatArray, IndexArray
from phenotyping.engine.limits import MAX_FILTER_WIDTH
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, PADDING_ID, SymbolIds

NgramHashes = NDArray[np.uint64]

_HASH_FACTORS = np.cumprod(np.full(MAX_FILTER_WIDTH, 0x9E3779B97F4A7C15, np.uint64))


class FeatureCounts(NamedTuple):
    """The non-zero entries of a chart-by-feature count matrix, sorted by chart and then by feature."""

    charts: IndexArray
    features: IndexArray
    frequencies: IndexArray


def hash_ngrams(ngrams: SymbolIds) -> NgramHashes:
    """Hash each row of `ngrams`. Trailing padding does not change a hash."""
    return np.asarray((ngrams.astype(np.uint64) * _HASH_FACTORS[: ngrams.shape[1]]).sum(1))


def iterate_ngram_hashes(ids: SymbolIds, max_length: int) -> Iterator[tuple[IndexArray, NgramHashes]]:
    """Yield the start positions and hashes of the n-grams of known ids, for each length. `ids` must end in padding."""
    positions = np.flatnonzero(ids >= FIRST_SYMBOL_ID)
    hashes = np.zeros(len(positions), np.uint64)
    for offset in range(max_length):
        next_ids = ids[positions + offset]
        is_known = next_ids >= FIRST_SYMBOL_ID
        positions = positions[is_known]
        hashes = (hashes + next_ids.astype(np.uint64) * _HASH_FACTORS[offset])[is_known]
        yield positions, hashes


def count_features(charts: IndexArray, features: IndexArray) -> FeatureCounts:
    """Count occurrences, given the chart index and feature index of each."""
    cells, frequencies = np.unique(charts << 32 | features, return_counts=True)
    return FeatureCounts(cells >> 32, cells & (2**32 - 1), frequencies)


def compute_feature_values(counts: FeatureCounts, idf: Float32Array, *, normalize: bool) -> Float32Array:
    """Return the TF-IDF value of each entry of `counts` (equation 19), or 1 if `idf` is empty."""
    if not len(idf):
        return np.ones(len(counts.frequencies), np.float32)
    values = compute_sublinear_tf(counts.frequencies) * idf[counts.features]
    if normalize:
        values /= np.sqrt(np.bincount(counts.charts, values**2))[counts.charts]
    return np.asarray(values, np.float32)


def compute_sublinear_tf(frequencies: IndexArray) -> FloatArray:
    return np.asarray(1 + np.log(frequencies))


def get_ngram_names(ngrams: SymbolIds, symbols: list[str]) -> list[str]:
    """Return each row of `ngrams` as its symbols separated by spaces."""
    return [" ".join(symbols[id - FIRST_SYMBOL_ID] for id in ngram if id != PADDING_ID) for ngram in ngrams.tolist()]
