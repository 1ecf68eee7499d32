"""The forward pass of all folds' CNNs, with the contribution of each filter (equation 25)."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor

from phenotyping.engine.arrays import BoolArray, Float32Array, FloatArray, IndexArray
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.estimators.cnn.context_gate import ContextGate
from phenotyping.engine.estimators.cnn.network import (
    FilterBank,
    Network,
    concatenate_banks,
    get_bank_indices,
    unpack_networks,
)
from phenotyping.engine.estimators.cnn.parameters import CnnParameters
from phenotyping.engine.estimators.cnn.pruning import UpperBoundPruner
from phenotyping.engine.estimators.cnn.search import FilterHits, WindowSearch
from phenotyping.engine.estimators.cnn.windows import SelectedWindows
from phenotyping.engine.estimators.training_data import build_embedding
from phenotyping.engine.explanation.spans import NO_SPANS, Spans
from phenotyping.engine.model_selection.calibration import ModelOutput
from phenotyping.engine.preprocessing.assertion import COUNTED_STATUSES
from phenotyping.engine.preprocessing.batch import DEVICE, SymbolBatch, get_window_extent

MIN_ECHO_FRACTION = 0.5  # Of the activation of the filter's maximal window
MIN_ECHOED_CONTRIBUTION = 0.05  # A filter that adds less to its own fold's logit has no echoes.
MIN_EDGE_FRACTION = 0.3  # A symbol at a window's edge is highlighted if it adds this fraction of the largest tap.


class CnnPredictor:
    def __init__(self, networks: Sequence[Network], embedding: Tensor, gate: ContextGate | None = None) -> None:
        self._embedding = embedding
        self._gate = gate
        self._masked_phrases = networks[0].masked_phrases
        self._intercepts = torch.stack([network.intercept for network in networks]).double()
        # Folds can share a search only if they have the same embedding.
        is_tuned = any(len(network.tuned_ids) for network in networks)
        all_folds = list(range(len(networks)))
        fold_sets = [[fold] for fold in all_folds] if is_tuned else [all_folds]
        self._banks = [
            _MergedBank(networks, folds, bank_index, embedding)
            for folds in fold_sets
            for bank_index in range(len(networks[0].banks))
        ]

    @classmethod
    def from_parameters(cls, parameters: CnnParameters, shared_vectors: WordVectors | None) -> Self:
        embedding = build_embedding(parameters.symbol_vectors, shared_vectors)
        return cls(unpack_networks(parameters), embedding, ContextGate.from_parameters(parameters))

    def predict(self, batch: SymbolBatch, fold_weights: FloatArray) -> CnnPrediction:
        batch = batch.mask_phrases(self._masked_phrases)
        if self._gate:
            batch = self._gate.apply(batch, fold_weights)
        weights = torch.tensor(fold_weights, device=DEVICE)
        activations = [_BankActivations(bank, self._embedding, batch, weights) for bank in self._banks]
        return CnnPrediction(activations, (weights * self._intercepts).sum(1).numpy(force=True))


class CnnPrediction:
    """A `SymbolPrediction` with one contribution for each filter that fires, at its maximal window."""

    def __init__(self, activations: Sequence[_BankActivations], intercepts: FloatArray) -> None:
        self._activations = activations
        chart_count = len(intercepts)
        contributions = self.get_contributions()
        self.output = ModelOutput(
            logits=intercepts + np.bincount(contributions.charts, contributions.weights, chart_count),
            has_evidence=np.bincount(contributions.charts, contributions.weights > 0, chart_count) > 0,
            has_non_affirmed_evidence=np.bincount(self.get_non_affirmed().charts, minlength=chart_count) > 0,
        )

    def get_contributions(self) -> Spans:
        return Spans.concatenate([bank.contributions for bank in self._activations])

    def get_non_affirmed(self) -> Spans:
        return Spans.concatenate([bank.non_affirmed for bank in self._activations])

    def find_echoes(self, is_displayed: BoolArray) -> Spans:
        bank_ends = np.cumsum([bank.contributions.size for bank in self._activations])
        masks = np.split(is_displayed, bank_ends[:-1])
        return Spans.concatenate([bank.find_echoes(mask) for bank, mask in zip(self._activations, masks, strict=True)])


class _MergedBank:
    """The bank at `bank_index` of several `folds`, merged so that one search serves all of them."""

    def __init__(self, networks: Sequence[Network], folds: list[int], bank_index: int, embedding: Tensor) -> None:
        fold_banks = [networks[fold].banks[bank_index] for fold in folds]
        all_filters = concatenate_banks(fold_banks)
        self.network = networks[folds[0]]
        self.status = self.network.get_status(bank_index)
        self.filters, merged_indices = _deduplicate_filters(all_filters)
        self.pruner = UpperBoundPruner(self.filters, self.network.get_tuned_embedding(embedding))

        # Both are [folds, filters], and 0 where a fold lacks a filter.
        self.output_weights = all_filters.output_weights.new_zeros(len(networks), self.filters.filter_count)
        self.membership = torch.zeros_like(self.output_weights)
        cells = (get_bank_indices(fold_banks) + folds[0], merged_indices)
        self.output_weights.index_put_(cells, all_filters.output_weights, accumulate=True)
        self.membership.index_put_(cells, torch.ones_like(all_filters.output_weights), accumulate=True)


class _BankActivations:
    """The maximal windows of one merged bank in one batch."""

    def __init__(self, bank: _MergedBank, embedding: Tensor, batch: SymbolBatch, fold_weights: Tensor) -> None:
        self._bank = bank
        self._untuned_embedding = embedding  # Keeping each fold's tuned copy would take too much memory.
        self._batch = batch.select_status(bank.status).with_position_weight(bank.network.position_weight)
        self._output_weights = (fold_weights[:, :, None] * bank.output_weights).sum(1)  # [charts, filters]
        is_applied = fold_weights @ bank.membership.double() > 0  # [charts, filters]

        tuned_embedding = bank.network.get_tuned_embedding(embedding)
        centers = self._batch.filter_positions(is_applied.any(1), bank.pruner.find_candidate_centers(self._batch))
        self._search = WindowSearch(bank.filters, tuned_embedding, self._batch, centers)
        hits = self._search.find_maxima()
        hits = hits.select(is_applied[hits.charts, hits.filters])
        activations, spans = self._evaluate_hits(hits, tuned_embedding)

        # Filters with output weight 0 exist to highlight the mentions that do not count.
        has_weight = self._output_weights[hits.charts, hits.filters] != 0
        self._hits = hits.select(has_weight)
        self._activations = activations[has_weight]
        self.contributions = spans.select(has_weight.numpy(force=True))
        self.non_affirmed = spans.select(~has_weight.numpy(force=True) & (bank.status not in COUNTED_STATUSES))

    def find_echoes(self, is_displayed: BoolArray) -> Spans:
        """Return the other windows that strongly fire a filter whose contribution is displayed."""
        largest_weights = self._bank.output_weights.abs().amax(0)[self._hits.filters]
        is_significant = self._activations * largest_weights >= MIN_ECHOED_CONTRIBUTION
        is_echoed = torch.from_numpy(is_displayed).to(DEVICE) & is_significant
        if not is_echoed.any():
            return NO_SPANS
        echoed = self._hits.select(is_echoed)
        thresholds = self._activations.new_full(self._output_weights.shape, torch.inf)
        thresholds[echoed.charts, echoed.filters] = self._activations[is_echoed] * MIN_ECHO_FRACTION
        maximal_centers = torch.empty_like(thresholds, dtype=torch.long)
        maximal_centers[echoed.charts, echoed.filters] = echoed.centers

        tuned_embedding = self._bank.network.get_tuned_embedding(self._untuned_embedding)
        hits = self._search.find_above(tuned_embedding, thresholds)
        hits = hits.select(hits.centers != maximal_centers[hits.charts, hits.filters])
        _, spans = self._evaluate_hits(hits, tuned_embedding)
        return spans

    def _evaluate_hits(self, hits: FilterHits, embedding: Tensor) -> tuple[Tensor, Spans]:
        """Return the position-weighted activations of `hits`, and their spans weighted by their contributions."""
        # A chart's result must not depend on its batch. The rounding of the search's table does, and so does that of
        # `Tensor.sum` over a wide filter, so the activations are recomputed here and added tap by tap.
        filters = self._bank.filters
        windows = SelectedWindows(hits.filters, self._batch.get_windows(hits.centers, filters.width))
        tap_products = windows.compute_tap_products(filters, embedding)
        activations = sum(tap_products, filters.biases[hits.filters]).relu()
        activations *= self._batch.get_position_gains(hits.centers)

        left_extent, _ = get_window_extent(filters.width)
        starts = hits.centers.numpy(force=True) - left_extent
        first_taps, last_taps = _find_significant_taps(tap_products.numpy(force=True))
        weights = (activations * self._output_weights[hits.charts, hits.filters]).numpy(force=True)
        return activations, Spans(hits.charts.numpy(force=True), starts + first_taps, starts + last_taps, weights)


def _deduplicate_filters(bank: FilterBank) -> tuple[FilterBank, Tensor]:
    """Return the filters of `bank` with distinct kernels and biases, and each original filter's index among them."""
    rows = torch.cat([bank.kernels.flatten(1), bank.biases[:, None]], dim=1).numpy(force=True)
    keys = [row.tobytes() for row in rows]
    original_indices = {key: index for index, key in enumerate(keys)}
    merged_indices = {key: index for index, key in enumerate(original_indices)}
    distinct = bank.select(torch.tensor(list(original_indices.values()), dtype=torch.long, device=DEVICE))
    return distinct, torch.tensor([merged_indices[key] for key in keys], dtype=torch.long, device=DEVICE)


def _find_significant_taps(tap_products: Float32Array) -> tuple[IndexArray, IndexArray]:
    """Return each window's first and last significant tap. If no tap's product is positive, all are significant."""
    largest_products = tap_products.max(0)
    is_significant = (tap_products >= MIN_EDGE_FRACTION * largest_products) | (largest_products <= 0)
    return is_significant.argmax(0), len(tap_products) - 1 - is_significant[::-1].argmax(0)
