"""Construction of filters from weighted phrases: trainable soft filters, and fixed exact-match filters."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from phenotyping.engine.arrays import BoolArray, FloatArray, IndexArray
from phenotyping.engine.estimators.cnn.network import FilterBank, concatenate_banks
from phenotyping.engine.estimators.seeded_cnn.g_test import compute_g_statistic
from phenotyping.engine.estimators.seeded_cnn.phrase_weights import MIN_CHART_COUNT, PhraseWeights
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.inputs.phrase_index import PhraseArray
from phenotyping.engine.limits import MAX_FILTERS
from phenotyping.engine.preprocessing.assertion import AssertionStatus
from phenotyping.engine.preprocessing.batch import DEVICE, get_window_extent

MAX_EXACT_FILTERS = 60  # Per fold, plus one for each confirmed passage and term
EXACT_WEIGHT_FRACTION = 0.5  # Of the phrase's estimated weight. The soft filters supply the rest.
CONFIRMED_WEIGHT_FACTOR = 1.5  # A confirmed phrase may have no soft filter, and must flag a chart by itself.
MIN_EXACT_UNIGRAM_WEIGHT = 0.1
MIN_EXACT_BIGRAM_WEIGHT = 0.3
EXACT_MATCH_TOLERANCE = 0.2  # The total by which the cosine similarities of a match may fall short of 1

MIN_SOFT_FILTERS = 3  # With a handful of labels, even the best phrases are below the `min_g` setting.
PRIOR_TO_G_FACTOR = 2.5
EXCEPTION_WORD_COUNT = 4  # Exceptions are searched for among the bigrams of this many top unigrams.
# A unigram filter fires on near-synonyms, a bigram filter needs more than one of its words, and an exception both.
UNIGRAM_BIAS = -0.4
BIGRAM_BIAS = -0.65
EXCEPTION_BIAS = -0.8
TOP_OUTPUT_WEIGHT = 2.0
TOP_EXCEPTION_OUTPUT_WEIGHT = -8.0
OUTPUT_WEIGHT_DECAY = 0.7


class FoldBanks(NamedTuple):
    """One bank per fold, all with the same width and assertion status."""

    banks: list[FilterBank]
    status: AssertionStatus = AssertionStatus.ANY

    @property
    def has_filters(self) -> bool:
        return any(bank.filter_count for bank in self.banks)

    def scale(self, factors: FloatArray) -> FoldBanks:
        """Multiply the output weights of each fold by its item of `factors`."""
        pairs = zip(self.banks, factors.tolist(), strict=True)
        return self._replace(
            banks=[bank._replace(output_weights=bank.output_weights * factor) for bank, factor in pairs]
        )


def build_exact_filters(data: TrainingData, estimate: PhraseWeights, *, extra_count: int) -> list[FoldBanks]:
    """Build exact-match filters for the highest-weighted phrases (equation 12), `extra_count` more than by default."""
    phrases = PhraseArray.from_keys(estimate.keys)
    min_weights = np.where(phrases.is_bigram, MIN_EXACT_BIGRAM_WEIGHT, MIN_EXACT_UNIGRAM_WEIGHT)[:, None]
    is_kept = (phrases.statuses == data.affirmed_status)[:, None] & (estimate.weights >= min_weights)
    weights = (
        estimate.weights * is_kept * np.where(estimate.is_confirmed, CONFIRMED_WEIGHT_FACTOR, EXACT_WEIGHT_FRACTION)
    )
    max_filter_count = min(MAX_EXACT_FILTERS + extra_count, MAX_FILTERS // 2)

    def build_bank(width: int, fold: int) -> FilterBank:
        rows = _find_top_rows(weights[:, fold], max_filter_count)
        return build_exact_bank(data, phrases.select(rows), weights[rows, fold], width)

    return _build_fold_banks(data, _get_exact_widths(data), data.affirmed_status, build_bank)


def build_uncounted_filters(data: TrainingData, estimate: PhraseWeights) -> list[FoldBanks]:
    """Build filters with output weight 0, which highlight the mentions of strong phrases that do not count."""

    def build_bank(width: int, fold: int) -> FilterBank:
        phrases = estimate.get_strong_phrases(fold)
        return build_exact_bank(data, phrases, np.zeros(len(phrases.first_ids)), width)

    return _build_fold_banks(data, _get_exact_widths(data), AssertionStatus.UNCOUNTED, build_bank)


def build_soft_filters(data: TrainingData, estimate: PhraseWeights) -> list[FoldBanks]:
    """Initialise the trainable filters (equation 13): odd widths from unigrams, and even widths from bigrams."""
    phrases = PhraseArray.from_keys(estimate.keys)
    scores = estimate.g_statistics + PRIOR_TO_G_FACTOR * estimate.hint_priors

    def select_seeds(mask: BoolArray, fold: int) -> PhraseArray:
        is_eligible = mask & (phrases.statuses == data.affirmed_status)
        rows = _find_top_rows(scores[:, fold] * is_eligible, data.settings["filters"])
        significant_count = (scores[rows, fold] >= data.settings["min_g"]).sum()
        return phrases.select(rows[: max(significant_count, MIN_SOFT_FILTERS)])

    def build_bank(width: int, fold: int) -> FilterBank:
        unigrams = select_seeds(~phrases.is_bigram, fold)
        if width % 2:
            return _build_soft_bank(data, unigrams, width, UNIGRAM_BIAS, TOP_OUTPUT_WEIGHT)
        bigrams = select_seeds(phrases.is_bigram, fold)
        exceptions = _find_exceptions(data, unigrams.select(slice(EXCEPTION_WORD_COUNT)), fold)
        positive_bank = _build_soft_bank(data, bigrams, width, BIGRAM_BIAS, TOP_OUTPUT_WEIGHT)
        negative_bank = _build_soft_bank(data, exceptions, width, EXCEPTION_BIAS, TOP_EXCEPTION_OUTPUT_WEIGHT)
        return concatenate_banks([positive_bank, negative_bank])

    widths = data.settings["widths"]
    if any(width % 2 for width in widths if width > 1):  # Those filters have the same seeds as width 1 would.
        widths = [width for width in widths if width > 1]
    return _build_fold_banks(data, widths, data.affirmed_status, build_bank)


def get_initial_output_weights(filter_count: int, top_weight: float) -> Tensor:
    """Return weights that start at `top_weight` and decay as a power of the filter's rank."""
    return torch.tensor(top_weight) / torch.arange(1, filter_count + 1, device=DEVICE) ** OUTPUT_WEIGHT_DECAY


def _build_fold_banks(
    data: TrainingData, widths: Sequence[int], status: AssertionStatus, build_bank: Callable[[int, int], FilterBank]
) -> list[FoldBanks]:
    """Call `build_bank(width, fold)` for every combination."""
    return [FoldBanks([build_bank(width, fold) for fold in range(data.fold_count)], status) for width in widths]


def _get_exact_widths(data: TrainingData) -> list[int]:
    return [width for width in (1, 2) if width <= max(data.settings["widths"])]


def build_exact_bank(data: TrainingData, phrases: PhraseArray, weights: FloatArray, width: int) -> FilterBank:
    """Return a filter for each of `phrases` that has `width` symbols."""
    has_width = phrases.is_bigram == (width == 2)
    kernels = _get_phrase_vectors(data, phrases.select(has_width), width) / EXACT_MATCH_TOLERANCE
    biases = kernels.new_full((len(kernels),), 1 - width / EXACT_MATCH_TOLERANCE)
    return FilterBank(kernels, biases, torch.tensor(weights[has_width]).to(kernels))


def _build_soft_bank(
    data: TrainingData, phrases: PhraseArray, width: int, bias: float, top_weight: float
) -> FilterBank:
    """Put each phrase's vectors at the center of a kernel. The other taps start at zero and can learn context."""
    length = 1 if width % 2 else 2
    center, _ = get_window_extent(width)
    kernels = data.embedding.new_zeros(len(phrases.first_ids), width, data.embedding.shape[1])
    kernels[:, center : center + length] = _get_phrase_vectors(data, phrases, length) / length
    output_weights = get_initial_output_weights(len(kernels), top_weight)
    return FilterBank(kernels, torch.full_like(output_weights, bias), output_weights)


def _find_exceptions(data: TrainingData, unigrams: PhraseArray, fold: int) -> PhraseArray:
    """Return bigrams, such as "portal hypertension", that mark the negatives among the charts of one of `unigrams`."""
    index = data.dataset.phrase_index
    class_masks = np.stack([data.positive_mask[:, fold], data.negative_mask[:, fold]], axis=1)
    bigrams = index.find_bigrams(unigrams)
    positive_counts, negative_counts = index.get_postings(bigrams.keys).count_charts(class_masks).T
    unigram_counts = index.get_postings(unigrams.keys).count_charts(class_masks)
    scores = np.zeros(len(positive_counts))
    for word_id, (positive_total, negative_total) in zip(unigrams.first_ids, unigram_counts, strict=True):
        has_word = (bigrams.first_ids == word_id) | (bigrams.second_ids == word_id)
        g_statistics = compute_g_statistic(negative_counts, negative_total, positive_counts, positive_total)
        scores = np.maximum(scores, g_statistics * (has_word & (negative_counts >= MIN_CHART_COUNT)))
    return bigrams.select(_find_top_rows(scores * (scores >= data.settings["min_g"]), data.settings["filters"]))


def _find_top_rows(scores: FloatArray, max_count: int) -> IndexArray:
    """Return the indices of the highest positive `scores`, in descending order."""
    rows = np.flatnonzero(scores > 0)
    return rows[np.argsort(-scores[rows], kind="stable")[:max_count]]


def _get_phrase_vectors(data: TrainingData, phrases: PhraseArray, length: int) -> Tensor:
    """Return the embeddings of the first `length` symbols of each phrase: [phrases, length, dimensions]."""
    ids = np.stack([phrases.first_ids, phrases.second_ids][:length], axis=1)
    return data.embedding[torch.tensor(ids, device=DEVICE)]
