"""Exact pruning of the windows on which no filter of a bank can fire (equation 17).

A filter fires when its tap products sum to more than `threshold - bias`. Each product is expressed as a fraction of
that, and for each symbol and tap the largest fraction in a cluster of similar filters is stored. If a window's
fractions sum to less than 1 in every cluster, no filter fires on it. With seeded filters that is almost every window.

The fractions of eight clusters are rounded up to bytes and packed into one 64-bit integer, so one addition sums all.
"""

from functools import reduce

import torch
from torch import Tensor
from torch.nn import functional

from phenotyping.engine.estimators.cnn.network import FilterBank
from phenotyping.engine.limits import PADDING_WIDTH
from phenotyping.engine.preprocessing.batch import SymbolBatch, find_nonzero, get_window_extent
from phenotyping.engine.preprocessing.symbols import PADDING_ID

CLUSTER_COUNT = 8
HIGH_BIT = 128
ROUNDING_TOLERANCE = 1e-3
# Chunks of these sizes fit in the CPU cache.
CHUNK_ID_COUNT = 4096
CHUNK_WINDOW_COUNT = 2**17


class UpperBoundPruner:
    @torch.no_grad()
    def __init__(self, bank: FilterBank, embedding: Tensor, threshold: float = 0.0) -> None:
        required_sums = threshold - bank.biases
        self._bounds = None  # Nothing can be pruned if a filter fires on an almost empty window.
        if len(required_sums) and required_sums.min() > ROUNDING_TOLERANCE:
            self._bounds = _compute_packed_bounds(bank, embedding, required_sums)

    def find_candidate_centers(self, batch: SymbolBatch) -> Tensor:
        """Return the centers of the windows on which a filter may fire."""
        if self._bounds is None:
            return batch.symbol_positions
        ids, positions = batch.sparse_view or (batch.symbol_ids, None)
        centers = find_nonzero(_test_windows(self._bounds, ids)) + PADDING_WIDTH
        if positions is not None:
            centers = positions[centers]
        return centers[batch.symbol_ids.index_select(0, centers) != PADDING_ID]


def _compute_packed_bounds(bank: FilterBank, embedding: Tensor, required_sums: Tensor) -> Tensor:
    """Return the packed fractions [width, ids]. A cluster's byte has its high bit set in a sum that reaches 1."""
    unit = (HIGH_BIT - 1) // max(bank.width - 1, 1)  # The quantised value of 1, chosen so that no sum overflows a byte
    kernels = bank.kernels * (unit * (1 + ROUNDING_TOLERANCE) / required_sums[:, None, None])
    clusters = _cluster_filters(kernels)
    taps = kernels[clusters.argsort()].flatten(0, 1)
    cluster_sizes = clusters.bincount().tolist()
    bounds = embedding.new_zeros(bank.width, len(embedding), CLUSTER_COUNT, dtype=torch.uint8)
    for start in range(0, len(embedding), CHUNK_ID_COUNT):
        ids = slice(start, start + CHUNK_ID_COUNT)
        products = (taps @ embedding[ids].T).view(len(kernels), bank.width, -1)
        for cluster, cluster_products in enumerate(torch.split(products, cluster_sizes)):
            bounds[:, ids, cluster] = cluster_products.amax(0).ceil_().clamp_(0, unit)
    bounds[0] += HIGH_BIT - unit
    return bounds.view(torch.int64)[..., 0]


def _test_windows(bounds: Tensor, ids: Tensor) -> Tensor:
    """Return whether a filter may fire at each position of `ids`, apart from the padding at its two ends."""
    high_bits = bounds.new_full((CLUSTER_COUNT,), HIGH_BIT, dtype=torch.uint8).view(torch.int64)
    left_extent, _ = get_window_extent(len(bounds))
    may_fire = ids.new_empty(max(len(ids) - 2 * PADDING_WIDTH, 0), dtype=torch.bool)
    for start in range(0, len(may_fire), CHUNK_WINDOW_COUNT):
        chunk = may_fire[start : start + CHUNK_WINDOW_COUNT]
        terms = (
            tap_bounds.index_select(0, ids[offset : offset + len(chunk)])
            for offset, tap_bounds in enumerate(bounds, start + PADDING_WIDTH - left_extent)
        )
        chunk.copy_(reduce(Tensor.add_, terms).bitwise_and_(high_bits))
    return may_fire


def _cluster_filters(kernels: Tensor) -> Tensor:
    """Return each filter's cluster, by farthest-point clustering on cosine similarity."""
    directions = functional.normalize(kernels.flatten(1))
    similarities = directions @ directions[:1].T  # [filters, cluster centers]
    for _ in range(CLUSTER_COUNT - 1):
        farthest = similarities.amax(1).argmin()
        similarities = torch.cat([similarities, directions @ directions[farthest, :, None]], dim=1)
    clusters: Tensor = torch.unique(similarities.argmax(1), return_inverse=True)[1]
    return clusters
