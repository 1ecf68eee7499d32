"""Joint gradient training of the soft filters of all folds, with fixed embeddings (equations 14 to 16).

Seeded filters fire rarely and change little. So the charts are searched for maximal windows only a few times, and
every step in between is a full-batch step on those windows alone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from phenotyping.engine.estimators.cnn.network import FilterBank, concatenate_banks, get_bank_indices
from phenotyping.engine.estimators.cnn.pruning import UpperBoundPruner
from phenotyping.engine.estimators.cnn.search import WindowSearch
from phenotyping.engine.estimators.cnn.windows import SelectedWindows
from phenotyping.engine.estimators.optimizers import Adam
from phenotyping.engine.estimators.seeded_cnn.filters import FoldBanks
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.limits import MAX_POSITION_WEIGHT
from phenotyping.engine.parallel import map_in_threads
from phenotyping.engine.preprocessing.batch import DEVICE, SymbolBatch
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID

SEARCH_COUNT = 2
SEARCH_THRESHOLD = -0.05  # A window with a higher pre-activation may start to fire before the next search.
MAX_BIAS = -0.35  # Keeps filters from firing on ordinary text.
INITIAL_INTERCEPT = -2.4
POSITION_PENALTY = 0.25
# Multiples of the filters' learning rate
OUTPUT_RATE_FACTOR = 16
POSITION_RATE_FACTOR = 12


class FineTuningResult(NamedTuple):
    filters: list[FoldBanks]
    intercepts: Tensor  # [folds]
    position_weight: float  # Shared by the folds


class FineTuner:
    def __init__(self, data: TrainingData, filters: Sequence[FoldBanks], loss_weights: Tensor) -> None:
        self._data = data
        self._banks = [_TrainableBank(fold_banks) for fold_banks in filters]
        self._targets = data.get_targets()
        self._loss_weights = loss_weights
        self._logit_offsets = data.get_logit_offsets()
        self._second_moments = _compute_second_moments(data.embedding)
        self._intercepts = torch.full((data.fold_count,), INITIAL_INTERCEPT, device=DEVICE)
        self._position_slope = torch.zeros((), device=DEVICE)
        self._mean_position = torch.zeros((), device=DEVICE)

    def fit(self) -> FineTuningResult:
        epoch_count = self._data.settings["epochs"]
        for epochs in np.array_split(range(epoch_count), min(SEARCH_COUNT, epoch_count)):
            self._search_windows()
            optimizer = self._build_optimizer()
            for epoch in epochs.tolist():
                loss = self._compute_loss()
                optimizer.minimize(loss + self._compute_penalty())
                self._apply_constraints()
                mean_loss = loss.item() / self._data.fold_count
                self._data.context.report_progress((epoch + 1) / epoch_count, epoch=epoch, loss=mean_loss)
            for bank in self._banks:
                bank.drop_unused_filters()
        filters = [bank.to_fold_banks(self._data.fold_count) for bank in self._banks]
        return FineTuningResult(filters, self._intercepts.detach(), self._get_position_weight())

    def _search_windows(self) -> None:
        embedding = self._data.embedding
        batches = self._data.dataset.batches
        training_mask = self._loss_weights > 0
        position_weight = self._position_slope.item()
        map_in_threads(
            lambda bank: bank.search_windows(embedding, batches, training_mask, position_weight), self._banks[::-1]
        )

    def _build_optimizer(self) -> Adam:
        learning_rate = self._data.settings["learning_rate"]
        kernels = [bank.filters.kernels for bank in self._banks]
        biases = [bank.filters.biases for bank in self._banks]
        output_weights = [bank.filters.output_weights for bank in self._banks]
        return Adam(
            [
                ([*kernels, *biases], learning_rate),
                ([*output_weights, self._intercepts], learning_rate * OUTPUT_RATE_FACTOR),
                ([self._position_slope], learning_rate * POSITION_RATE_FACTOR),
            ]
        )

    def _compute_logits(self) -> Tensor:
        """Return equation 14: [charts, folds]."""
        bank_sums = [bank.sum_contributions(self._data.embedding) for bank in self._banks]
        totals, moments = torch.stack(bank_sums).sum(0)
        # Positions are centered on the mean position of the evidence in positive charts. The slope then cannot act as
        # a scale factor, and lowers the loss only if position separates the classes.
        mean_position = (moments * self._targets).sum() / (totals * self._targets).sum().clamp(min=1)
        self._mean_position = mean_position.detach().clamp(-0.5, 0.5)
        logits: Tensor = self._intercepts + totals + self._position_slope * (moments - self._mean_position * totals)
        return logits + self._logit_offsets

    def _compute_loss(self) -> Tensor:
        """Return the first term of equation 15."""
        logits = self._compute_logits()
        return functional.binary_cross_entropy_with_logits(logits, self._targets, self._loss_weights, reduction="sum")

    def _compute_penalty(self) -> Tensor:
        """Return the other terms of equation 15."""
        settings = self._data.settings
        filter_penalty = sum(
            settings["l1"] * bank.compute_l1_norm()
            + settings["drift_penalty"] * bank.compute_drift(self._second_moments)
            for bank in self._banks
        )
        position_penalty: Tensor = (
            POSITION_PENALTY / max(int(self._data.labels.sum()), 1) * self._position_slope.square()
        )
        return position_penalty + filter_penalty

    @torch.no_grad()
    def _apply_constraints(self) -> None:
        max_slope = MAX_POSITION_WEIGHT if self._data.input == "words" else 0  # Other inputs distort positions.
        self._position_slope.clamp_(-max_slope, max_slope)
        for bank in self._banks:
            bank.apply_constraints()

    def _get_position_weight(self) -> float:
        """Return equation 16, which converts the slope on centered positions to the weight in equation 3."""
        position_weight = self._position_slope / (1 - self._position_slope * self._mean_position)
        return position_weight.clamp(-MAX_POSITION_WEIGHT, MAX_POSITION_WEIGHT).item()


class _TrainableBank:
    """The soft filters of one width and assertion status, concatenated over the folds."""

    def __init__(self, fold_banks: FoldBanks) -> None:
        self.filters = concatenate_banks(fold_banks.banks)
        self._initial_filters = FilterBank._make(map(torch.clone, self.filters))
        self._filter_folds = get_bank_indices(fold_banks.banks)
        self._status = fold_banks.status

    def search_windows(
        self,
        embedding: Tensor,
        batches: Sequence[tuple[int, SymbolBatch]],
        training_mask: Tensor,
        position_weight: float,
    ) -> None:
        """Find each filter's maximal window in each training chart of its fold."""
        pruner = UpperBoundPruner(self.filters, embedding, SEARCH_THRESHOLD)
        batch_hits = []
        for first_chart, batch in batches:
            bank_input = batch.select_status(self._status).with_position_weight(position_weight)
            search = WindowSearch(self.filters, embedding, bank_input, pruner.find_candidate_centers(bank_input))
            hits = search.find_maxima(SEARCH_THRESHOLD)
            hits = hits.select(training_mask[hits.charts + first_chart, self._filter_folds[hits.filters]])
            window_ids = bank_input.get_windows(hits.centers, self.filters.width)
            positions = bank_input.get_relative_positions(hits.centers)
            batch_hits.append((hits.charts + first_chart, hits.filters, window_ids, positions))
        charts, filters, window_ids, positions = map(torch.cat, zip(*batch_hits, strict=True))
        self._windows = SelectedWindows(filters, window_ids)
        self._window_filters = filters
        self._window_positions = positions
        self._logit_shape = training_mask.shape
        self._logit_indices = charts * training_mask.shape[1] + self._filter_folds[filters]

    def sum_contributions(self, embedding: Tensor) -> Tensor:
        """Return the sums of the contributions, unweighted and weighted by position: [2, charts, folds]."""
        activations = self._windows.compute_preactivations(self.filters, embedding).relu()
        contributions = activations * self.filters.output_weights.index_select(0, self._window_filters)
        terms = torch.stack([contributions, contributions * self._window_positions])
        sums = terms.new_zeros(2, self._logit_shape.numel()).index_add(1, self._logit_indices, terms)
        return sums.view(2, *self._logit_shape)

    def compute_l1_norm(self) -> Tensor:
        """Return the L1 norm of the output weights. Unlike that of `abs`, its gradient holds a weight at zero."""
        return self.filters.output_weights @ self._initial_filters.output_weights.sign()

    def compute_drift(self, second_moments: Tensor) -> Tensor:
        """Return the expected squared change in the taps' responses to a random token.

        Penalising it leaves filters free to change on rare words, but keeps them from firing on frequent ones.
        """
        changes = self.filters.kernels - self._initial_filters.kernels
        return (changes @ second_moments * changes).sum()

    @torch.no_grad()
    def apply_constraints(self) -> None:
        kernels, biases, output_weights = self.filters
        initial = self._initial_filters
        # An output weight may reach zero but not change sign, so that a highlight's sign keeps its meaning.
        output_weights.mul_(output_weights * initial.output_weights > 0)
        biases.clamp_(max=MAX_BIAS)
        # Most charts are negative, so a trainable filter with a negative weight would learn to fire on all of them.
        frozen_rows = (initial.output_weights < 0).nonzero()[:, 0]
        kernels[frozen_rows] = initial.kernels[frozen_rows]
        biases[frozen_rows] = initial.biases[frozen_rows]

    @torch.no_grad()
    def drop_unused_filters(self) -> None:
        is_used = self.filters.output_weights != 0
        self.filters = self.filters.select(is_used)
        self._initial_filters = self._initial_filters.select(is_used)
        self._filter_folds = self._filter_folds[is_used]

    def to_fold_banks(self, fold_count: int) -> FoldBanks:
        return FoldBanks([self.filters.select(self._filter_folds == fold) for fold in range(fold_count)], self._status)


def _compute_second_moments(embedding: Tensor) -> Tensor:
    """Return E[xx'] for a random token's vector x. Ids are in order of frequency, which Zipf's law estimates."""
    vectors = embedding[FIRST_SYMBOL_ID:]
    frequencies = 1 / torch.arange(1, len(vectors) + 1, device=DEVICE)
    return vectors.T * (frequencies / frequencies.sum()) @ vectors
