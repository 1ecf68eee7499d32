"""Convolution and max pooling without autograd, to find the windows on which filters fire.

A convolution over embeddings is a table lookup: each distinct symbol is multiplied by every tap of every filter once,
and a window's pre-activation is the sum of `width` rows of that table.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from phenotyping.engine.estimators.cnn.network import FilterBank
from phenotyping.engine.preprocessing.batch import SymbolBatch, compact_ids

MAX_CHUNK_VALUES = 2**19  # Few enough to be pooled while they are still in the CPU cache.
MAX_HITS = 500_000  # Only filters that fire almost everywhere approach this, and their hits would exhaust memory.
BLOCKS_PER_CHART = 16
MIN_BLOCK_LENGTH = 8
MAX_BLOCK_LENGTH = 256


class FilterHits(NamedTuple):
    """Parallel tensors with one item for each window on which a filter fires."""

    charts: Tensor
    filters: Tensor
    centers: Tensor

    def select(self, mask: Tensor) -> FilterHits:
        rows = mask.nonzero()[:, 0]
        return FilterHits._make(column.index_select(0, rows) for column in self)


class WindowSearch:
    """Holds each filter's maximum over each short block of the windows at `centers`."""

    @torch.no_grad()
    def __init__(self, bank: FilterBank, embedding: Tensor, batch: SymbolBatch, centers: Tensor) -> None:
        self._bank = bank
        self._batch = batch
        self._blocks, self._block_charts = _split_into_blocks(batch, centers if bank.filter_count else centers[:0])
        maxima = [embedding.new_empty(0, bank.filter_count)]
        argmaxima = [centers.new_empty(0, bank.filter_count)]
        for values in _iterate_preactivations(bank, embedding, batch, self._blocks):
            chunk_maxima, chunk_argmaxima = _pool_blocks(values, self._blocks.shape[1])
            maxima.append(chunk_maxima)
            argmaxima.append(chunk_argmaxima)
        self._maxima = torch.cat(maxima)  # [blocks, filters]
        self._argmaxima = torch.cat(argmaxima)

    @torch.no_grad()
    def find_maxima(self, threshold: float = 0.0) -> FilterHits:
        """Return the maximal window of each chart and filter, if its pre-activation exceeds `threshold`.

        The last of equal windows is chosen, because a later mention is more often a finding than background.
        """
        maxima = self._maxima
        block_charts = self._block_charts[:, None].expand_as(maxima)
        chart_maxima = maxima.new_full((self._batch.chart_count, maxima.shape[1]), -torch.inf)
        chart_maxima.scatter_reduce_(0, block_charts, maxima, "amax")
        block_indices = torch.arange(len(maxima), dtype=torch.int32, device=maxima.device)[:, None]
        maximal_blocks = block_indices * (maxima == chart_maxima.index_select(0, self._block_charts))
        last_blocks = maximal_blocks.new_zeros(chart_maxima.shape)
        last_blocks.scatter_reduce_(0, block_charts, maximal_blocks, "amax")
        charts, filters = (chart_maxima > threshold).nonzero().unbind(1)
        blocks = last_blocks[charts, filters]
        return FilterHits(charts, filters, self._blocks[blocks, self._argmaxima[blocks, filters]])

    @torch.no_grad()
    def find_above(self, embedding: Tensor, thresholds: Tensor) -> FilterHits:
        """Return every window whose pre-activation exceeds `thresholds` [charts, filters], up to about `MAX_HITS`."""
        has_hit = (self._maxima - thresholds.index_select(0, self._block_charts)).amax(1) > 0
        centers = torch.unique_consecutive(self._blocks[has_hit].flatten())
        charts = self._batch.get_chart_indices(centers)
        hit_rows = [centers[:0]]
        hit_filters = [centers[:0]]
        start = 0
        hit_count = 0
        for values in _iterate_preactivations(self._bank, embedding, self._batch, centers[:, None]):
            excess = values.sub_(thresholds.index_select(0, charts[start : start + len(values)]))
            rows = (excess.amax(1) > 0).nonzero()[:, 0]  # `nonzero` is slow, so it gets only the rows with a hit.
            row_indices, filters = (excess.index_select(0, rows) > 0).nonzero().unbind(1)
            hit_rows.append(rows[row_indices] + start)
            hit_filters.append(filters)
            start += len(values)
            hit_count += len(filters)
            if hit_count > MAX_HITS:
                break
        rows = torch.cat(hit_rows)
        return FilterHits(charts[rows], torch.cat(hit_filters), centers[rows])


def _split_into_blocks(batch: SymbolBatch, centers: Tensor) -> tuple[Tensor, Tensor]:
    """Return `centers` as [blocks, length], and each block's chart. A chart's last center pads its last block.

    Each block is in descending order, because pooling keeps the first of equal values.
    """
    length = min(max(len(centers) // batch.chart_count // BLOCKS_PER_CHART, MIN_BLOCK_LENGTH), MAX_BLOCK_LENGTH)
    bounds = torch.searchsorted(centers, batch.chart_bounds)
    block_counts = (bounds.diff() + length - 1) // length
    charts = torch.repeat_interleave(block_counts)
    first_blocks = block_counts.cumsum(0) - block_counts
    ranks = torch.arange(len(charts), device=charts.device) - first_blocks[charts]
    indices = (bounds[charts] + ranks * length)[:, None] + torch.arange(length - 1, -1, -1, device=charts.device)
    return centers.take(torch.minimum(indices, bounds[charts + 1, None] - 1)), charts


def _iterate_preactivations(
    bank: FilterBank, embedding: Tensor, batch: SymbolBatch, blocks: Tensor
) -> Iterator[Tensor]:
    """Yield the position-weighted pre-activations [windows, filters], in chunks of whole blocks."""
    if not len(blocks):
        return
    centers = blocks.flatten()
    window_ids, distinct_ids = compact_ids(batch.get_windows(centers, bank.width))
    taps = bank.kernels.transpose(0, 1).flatten(0, 1)
    table = (embedding.index_select(0, distinct_ids) @ taps.T).view(-1, bank.filter_count)  # [ids * width, filters]
    table[:: bank.width] += bank.biases
    table_rows = window_ids * bank.width + torch.arange(bank.width, dtype=window_ids.dtype, device=window_ids.device)
    block_length = blocks.shape[1]
    chunk_size = max(MAX_CHUNK_VALUES // bank.filter_count // block_length, 1) * block_length
    for rows, chunk_centers in zip(torch.split(table_rows, chunk_size), torch.split(centers, chunk_size), strict=True):
        values = functional.embedding_bag(rows, table, mode="sum")
        if batch.position_weight:
            values.mul_(batch.get_position_gains(chunk_centers)[:, None])
        yield values


def _pool_blocks(values: Tensor, block_length: int) -> tuple[Tensor, Tensor]:
    """Return each block's maximum and its index in the block. Channels-last pooling is far faster than `max`."""
    image = values.view(-1, block_length, 1, values.shape[1]).permute(0, 3, 1, 2)
    maxima, indices = functional.max_pool2d(image, (block_length, 1), return_indices=True)
    return maxima.flatten(1), indices.flatten(1)
