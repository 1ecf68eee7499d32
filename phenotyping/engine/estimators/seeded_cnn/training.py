"""The steps that train a seeded CNN."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from phenotyping.engine.arrays import BoolArray, Int32Array
from phenotyping.engine.estimators.cnn.context_gate import ContextGate
from phenotyping.engine.estimators.cnn.network import Network, concatenate_banks, pack_networks
from phenotyping.engine.estimators.cnn.parameters import CnnParameters
from phenotyping.engine.estimators.seeded_cnn.encoded_hints import EncodedHints, encode_hints
from phenotyping.engine.estimators.seeded_cnn.filters import (
    FoldBanks,
    build_exact_filters,
    build_soft_filters,
    build_uncounted_filters,
)
from phenotyping.engine.estimators.seeded_cnn.fine_tuning import FineTuner, FineTuningResult
from phenotyping.engine.estimators.seeded_cnn.function_words import find_function_words
from phenotyping.engine.estimators.seeded_cnn.gate_training import fit_overrides, select_anchors
from phenotyping.engine.estimators.seeded_cnn.masking import pad_phrases, select_masked_phrases
from phenotyping.engine.estimators.seeded_cnn.phrase_weights import (
    STRONG_WEIGHT,
    PhraseWeights,
    estimate_phrase_weights,
)
from phenotyping.engine.estimators.seeded_cnn.prior_filters import build_prior_filters
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.inputs.phrase_index import PhraseArray
from phenotyping.engine.preprocessing.assertion import AssertionStatus
from phenotyping.engine.preprocessing.batch import DEVICE

# Indexing and weighing the phrases again is slow, and changes little unless the gate changes more charts than this
# fraction of the number of positive ones.
MAX_STALE_FRACTION = 0.4
HALF_WEIGHT_POSITIVE_COUNT = 4  # With this many positive charts, the soft filters keep half of their weight.


def fit_seeded_cnn(data: TrainingData) -> CnnParameters:
    """Mask rejected phrases, estimate phrase weights, fit the context gate, and build and fine-tune the filters."""
    if data.input == "chars":
        # This module imports SciPy, which is slow to import and which the other inputs do not need.
        from phenotyping.engine.estimators.seeded_cnn.character_filters import build_character_filters

        fine_tuned = FineTuner(data, build_character_filters(data), data.get_loss_weights()).fit()
        return _pack_filters(data, fine_tuned, [], pad_phrases([]))

    hints = encode_hints(data)
    masked_phrases = select_masked_phrases(data, hints)
    data = data.mask_phrases(masked_phrases)
    estimate = estimate_phrase_weights(data, hints)
    gate = _fit_gate(data, hints, estimate)
    gated_data = _apply_gate(data, gate)
    if _count_changed_charts(data, gated_data) > MAX_STALE_FRACTION * data.labels.sum():
        estimate = estimate_phrase_weights(gated_data, hints)
    else:
        gated_data.dataset.phrase_index = data.dataset.phrase_index
    data = gated_data

    exact_filters = build_exact_filters(data, estimate, extra_count=len(hints.confirmed) + len(hints.term_keys))
    fixed_filters = [*exact_filters, build_prior_filters(data, hints), *build_uncounted_filters(data, estimate)]
    fine_tuned = _fit_soft_filters(data, estimate)
    evidence = PhraseArray.from_keys(estimate.keys[estimate.is_term | (estimate.weights.max(1) > STRONG_WEIGHT)])
    return replace(
        _pack_filters(data, fine_tuned, fixed_filters, masked_phrases),
        gate_anchors=gate.anchors,
        gate_overrides=gate.overrides,
        counted_phrases=gate.counted_phrases,
        function_word_ids=find_function_words(data, evidence),
        topic_word_ids=np.setdiff1d(list(hints.topic_weights), evidence.first_ids[~evidence.is_bigram]).astype(
            np.int32
        ),
    )


def _fit_gate(data: TrainingData, hints: EncodedHints, estimate: PhraseWeights) -> ContextGate:
    anchors = select_anchors(estimate)
    overrides = fit_overrides(data, anchors) if data.dataset.contexts else np.empty((0, 3), np.int32)
    return ContextGate(anchors if len(overrides) else anchors[:0], overrides, pad_phrases(hints.overruled_scopes))


def _apply_gate(data: TrainingData, gate: ContextGate) -> TrainingData:
    """Gate each chart by the fold that holds it out, so that the filters do not learn to trust an overfitted gate."""
    fold_weights = np.eye(data.fold_count)[data.context.folds]
    dataset = data.dataset.transform(lambda first_chart, batch: gate.apply(batch, fold_weights[first_chart:]))
    return replace(data, dataset=dataset)


def _count_changed_charts(data: TrainingData, gated_data: TrainingData) -> int:
    if gated_data.dataset is data.dataset:
        return 0
    pairs = zip(data.dataset.contexts or (), gated_data.dataset.contexts or (), strict=True)
    return sum(not np.array_equal(*pair) for pair in pairs)


def _fit_soft_filters(data: TrainingData, estimate: PhraseWeights) -> FineTuningResult:
    """Fine-tune the soft filters, and shrink their output weights, since they overfit a few positive charts."""
    positive_counts = data.positive_mask.sum(0)
    is_fitted = ~_find_uncounted_positives(data, estimate) & (positive_counts > 0)
    loss_weights = data.get_loss_weights() * torch.from_numpy(is_fitted).to(DEVICE)
    result = FineTuner(data, build_soft_filters(data, estimate), loss_weights).fit()
    scales = positive_counts / (positive_counts + HALF_WEIGHT_POSITIVE_COUNT)
    return result._replace(filters=[fold_banks.scale(scales) for fold_banks in result.filters])


def _find_uncounted_positives(data: TrainingData, estimate: PhraseWeights) -> BoolArray:
    """Return the positive charts whose only strong evidence does not count: [charts, folds].

    The filters could fit their labels only by memorising noise.
    """
    index = data.dataset.phrase_index
    is_uncounted = np.zeros_like(data.training_mask)
    for fold in range(data.fold_count):
        phrases = estimate.get_strong_phrases(fold)
        is_uncounted[index.get_postings(phrases.with_status(AssertionStatus.UNCOUNTED).keys).charts, fold] = True
        is_uncounted[index.get_postings(phrases.keys).charts, fold] = False
    return is_uncounted & data.labels[:, None]


def _pack_filters(
    data: TrainingData, fine_tuned: FineTuningResult, exact_filters: Sequence[FoldBanks], masked_phrases: Int32Array
) -> CnnParameters:
    non_empty = [fold_banks for fold_banks in (*fine_tuned.filters, *exact_filters) if fold_banks.has_filters]
    filters = _merge_unigram_banks(non_empty or fine_tuned.filters)  # A network needs a bank, even an empty one.
    networks = [
        Network(
            banks=[fold_banks.banks[fold] for fold_banks in filters],
            intercept=intercept,
            statuses=[fold_banks.status for fold_banks in filters],
            masked_phrases=masked_phrases,
            position_weight=fine_tuned.position_weight,
        )
        for fold, intercept in enumerate(fine_tuned.intercepts)
    ]
    return pack_networks(networks, data.symbols, data.symbol_vectors, data.shared_vectors)


def _merge_unigram_banks(filters: Sequence[FoldBanks]) -> list[FoldBanks]:
    """Merge the banks of width 1 with the same status, to share one search. Wider banks are pruned better apart."""
    groups: defaultdict[tuple[AssertionStatus, int | None], list[FoldBanks]] = defaultdict(list)
    for index, fold_banks in enumerate(filters):
        is_unigram = fold_banks.banks[0].width == 1
        groups[fold_banks.status, None if is_unigram else index].append(fold_banks)
    merged = []
    for (status, _), group in groups.items():
        banks_by_fold = zip(*(fold_banks.banks for fold_banks in group), strict=True)
        merged.append(FoldBanks([concatenate_banks(banks) for banks in banks_by_fold], status))
    return merged
