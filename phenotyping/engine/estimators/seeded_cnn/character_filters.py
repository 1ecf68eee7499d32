"""Initial filters for the character input: the strings that best separate positive from negative charts."""

import numpy as np
import torch
from scipy.sparse import csr_array

from phenotyping.engine.arrays import IndexArray
from phenotyping.engine.estimators.cnn.network import FilterBank
from phenotyping.engine.estimators.ngrams.features import build_sparse_matrix, select_ngrams
from phenotyping.engine.estimators.seeded_cnn.filters import (
    MIN_SOFT_FILTERS,
    TOP_OUTPUT_WEIGHT,
    FoldBanks,
    get_initial_output_weights,
)
from phenotyping.engine.estimators.seeded_cnn.g_test import compute_g_statistic
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.preprocessing.batch import DEVICE
from phenotyping.engine.preprocessing.symbols import SymbolIds

MAX_CANDIDATES = 300
MAX_JACCARD_SIMILARITY = 0.7
# What each matching character adds. The bias cancels all but one, so only the whole string fires the filter.
CHARACTER_MATCH_VALUE = 0.6


def build_character_filters(data: TrainingData) -> list[FoldBanks]:
    fold_banks = []
    for width in data.settings["widths"]:
        strings, counts = select_ngrams(data, [width])
        presence = build_sparse_matrix(counts, np.ones(len(counts.charts), np.int32), (len(data.charts), len(strings)))
        banks = [_build_bank(data, strings[_select_strings(data, presence, fold)]) for fold in range(data.fold_count)]
        fold_banks.append(FoldBanks(banks))
    return fold_banks


def _select_strings(data: TrainingData, presence: csr_array, fold: int) -> IndexArray:
    """Return the columns of `presence` [charts, strings] with the highest G statistics, in descending order.

    A predictive word has many predictive substrings, so a string in nearly the same charts as a better one is skipped.
    """
    positives = data.positive_mask[:, fold]
    negatives = data.negative_mask[:, fold]
    g_statistics = compute_g_statistic(positives @ presence, positives.sum(), negatives @ presence, negatives.sum())
    candidates = np.argsort(-g_statistics, kind="stable")[: min(MAX_CANDIDATES, int(np.count_nonzero(g_statistics)))]
    candidate_presence = presence[:, candidates][positives | negatives].astype(np.float32).toarray()
    intersections = candidate_presence.T @ candidate_presence
    chart_counts = intersections.diagonal()
    similarities = intersections / (chart_counts + chart_counts[:, None] - intersections)

    selected_ranks: list[int] = []
    for rank, candidate in enumerate(candidates):
        is_significant = g_statistics[candidate] >= data.settings["min_g"]
        max_count = data.settings["filters"] if is_significant else min(MIN_SOFT_FILTERS, data.settings["filters"])
        if len(selected_ranks) >= max_count:
            break
        if not (similarities[rank, selected_ranks] > MAX_JACCARD_SIMILARITY).any():
            selected_ranks.append(rank)
    return candidates[selected_ranks]


def _build_bank(data: TrainingData, strings: SymbolIds) -> FilterBank:
    kernels = data.embedding[torch.tensor(strings, device=DEVICE)] * CHARACTER_MATCH_VALUE
    output_weights = get_initial_output_weights(len(strings), TOP_OUTPUT_WEIGHT)
    biases = torch.full_like(output_weights, -CHARACTER_MATCH_VALUE * (strings.shape[1] - 1))
    return FilterBank(kernels, biases, output_weights)
