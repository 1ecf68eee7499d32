"""Encoded charts concatenated into one tensor of symbol ids, so that no chart is padded to another's length."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from phenotyping.engine.arrays import IndexArray
from phenotyping.engine.limits import PADDING_WIDTH
from phenotyping.engine.preprocessing.assertion import AssertionStatus, AssertionStatuses, list_read_statuses
from phenotyping.engine.preprocessing.symbols import PADDING_ID, UNKNOWN_ID, SymbolIds

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
MAX_BATCH_TOKENS = 2_000_000

TokenContexts = NDArray[np.uint8]
"""[2, symbols]: each symbol's assertion status, and the flags of the gap before it."""


def join_with_padding(sequences: Sequence[NDArray[np.integer]]) -> SymbolIds:
    """Concatenate `sequences` with padding before, between and after them, so that no window spans two."""
    padding = np.full(PADDING_WIDTH, PADDING_ID, np.int32)
    parts: list[NDArray[np.integer]] = [padding]
    for sequence in sequences:
        parts += [sequence, padding]
    return np.concatenate(parts, dtype=np.int32)


def get_window_extent(width: int) -> tuple[int, int]:
    """Return how many symbols a window reads before and after its centre, as in `Conv1d(padding="same")`."""
    return (width - 1) // 2, width // 2


def find_nonzero(values: Tensor) -> Tensor:
    """Return the indices of the non-zero `values`. On a CPU, NumPy does this several times faster for sparse input."""
    mask = values.bool()
    return torch.from_numpy(np.flatnonzero(mask.numpy())) if mask.is_cpu else mask.nonzero()[:, 0]


def compact_ids(symbol_ids: Tensor) -> tuple[Tensor, Tensor]:
    """Return `symbol_ids` renumbered consecutively in the same order, and the original id of each new id."""
    is_present = torch.bincount(symbol_ids.flatten()) > 0
    new_ids = is_present.cumsum(0, dtype=symbol_ids.dtype) - 1
    return new_ids.index_select(0, symbol_ids.flatten()).view_as(symbol_ids), is_present.nonzero()[:, 0]


class SparseView(NamedTuple):
    """The parts of a mostly masked batch that contain every window with an unmasked symbol."""

    symbol_ids: Tensor
    positions: Tensor
    """The position in the batch of each of `symbol_ids`."""

    @classmethod
    def from_mask(cls, is_unmasked: Tensor, symbol_ids: Tensor) -> SparseView:
        """Keep both ends of the batch, and `PADDING_WIDTH` positions on each side of every unmasked symbol."""
        is_kept = is_unmasked.clone()
        for shift in range(1, PADDING_WIDTH + 1):
            is_kept[shift:] |= is_unmasked[:-shift]
            is_kept[:-shift] |= is_unmasked[shift:]
        is_kept[:PADDING_WIDTH] = True
        is_kept[-PADDING_WIDTH:] = True
        positions = find_nonzero(is_kept)
        return cls(symbol_ids.index_select(0, positions), positions)


class SymbolBatch:
    """The concatenation of `charts`, each of which is padded by `join_with_padding`.

    A position is an index into `symbol_ids`, and a convolution window is identified by the position of its centre.
    Methods that transform a batch return a shallow copy with the same positions.

    Attributes:
        chart_bounds: The first position of each chart, and finally the batch's length.
        position_weight: The slope of `get_position_gains`.
        sparse_view: Set by `select_status` for a rare status, so that a search can skip the masked symbols.
    """

    def __init__(self, charts: Sequence[SymbolIds], contexts: Sequence[TokenContexts] | None = None) -> None:
        self.chart_count = len(charts)
        self.symbol_ids = _concatenate_on_device(charts)
        self.chart_bounds = torch.tensor([0, *map(len, charts)], device=DEVICE).cumsum(0)
        self.position_weight = 0.0
        self.sparse_view: SparseView | None = None
        self._contexts = np.concatenate(contexts, axis=1) if contexts else None
        self._batch_by_status: dict[AssertionStatus, SymbolBatch] = {}
        self._relative_positions = _concatenate_on_device(
            [(np.arange(len(chart), dtype=np.float32) + 0.5) / len(chart) - 0.5 for chart in charts]
        )

    @property
    def contexts(self) -> TokenContexts:
        assert self._contexts is not None
        return self._contexts

    @cached_property
    def symbol_positions(self) -> Tensor:
        """The positions that are not padding."""
        return find_nonzero(self.symbol_ids != PADDING_ID)

    def compact_ids(self) -> tuple[SymbolBatch, Tensor]:
        """Return the batch with consecutive ids, for an embedding of only its symbols, and their original ids."""
        symbol_ids, original_ids = compact_ids(self.symbol_ids)
        return self._with_symbol_ids(symbol_ids), original_ids

    def remap_ids(self, id_mapping: Tensor) -> SymbolBatch:
        return self._with_symbol_ids(id_mapping.index_select(0, self.symbol_ids))

    def select_status(self, status: AssertionStatus) -> SymbolBatch:
        """Return the batch as a filter with `status` reads it, with `UNKNOWN_ID` in place of the other symbols."""
        if status == AssertionStatus.ANY:
            return self
        if status not in self._batch_by_status:
            statuses = torch.from_numpy(self.contexts[0]).to(DEVICE)
            status_bits = sum(1 << read_status for read_status in list_read_statuses(status))
            is_read = (status_bits >> statuses & 1).bool()
            is_masked = ~is_read & (statuses != AssertionStatus.ANY)
            batch = self._with_symbol_ids(self.symbol_ids.masked_fill(is_masked, UNKNOWN_ID))
            if status != AssertionStatus.AFFIRMED:
                batch.sparse_view = SparseView.from_mask(is_read, batch.symbol_ids)
            self._batch_by_status[status] = batch
        return self._batch_by_status[status]

    def mask_phrases(self, phrases: SymbolIds) -> SymbolBatch:
        """Return the batch with every occurrence of `phrases`, which are right-padded rows, set to `UNKNOWN_ID`."""
        if not len(phrases):
            return self
        return self._with_symbol_ids(self.symbol_ids.index_fill(0, self._find_phrase_positions(phrases), UNKNOWN_ID))

    def count_phrases(self, phrases: SymbolIds) -> SymbolBatch:
        """Return the batch with every occurrence of `phrases`, which are right-padded rows, marked as affirmed."""
        if not len(phrases):
            return self
        return self.replace_statuses(self._find_phrase_positions(phrases).numpy(force=True), AssertionStatus.AFFIRMED)

    def replace_statuses(self, positions: IndexArray, statuses: ArrayLike) -> SymbolBatch:
        if not len(positions):
            return self
        batch = self._with_symbol_ids(self.symbol_ids)
        batch._contexts = self.contexts.copy()
        batch._contexts[0, positions] = statuses
        return batch

    def split_charts[T: np.generic](self, values: NDArray[T]) -> list[NDArray[T]]:
        """Split the last axis of `values`, which has one item per position, into one view per chart."""
        return [values[..., start:end] for start, end in pairwise(self.chart_bounds.tolist())]

    def get_context_arrays(self) -> tuple[SymbolIds, AssertionStatuses, NDArray[np.uint8]]:
        """Return the symbol id, assertion status and gap flags of each position."""
        return self.symbol_ids.numpy(force=True), self.contexts[0], self.contexts[1]

    def with_position_weight(self, position_weight: float) -> SymbolBatch:
        batch = copy(self)
        batch.position_weight = position_weight
        batch._batch_by_status = {}
        return batch

    def get_relative_positions(self, positions: Tensor) -> Tensor:
        """Return `positions` scaled from -0.5 at the start of their chart to 0.5 at its end."""
        return self._relative_positions.index_select(0, positions)

    def get_position_gains(self, positions: Tensor) -> Tensor:
        """Return the factors that scale the activations of the windows at `positions` before pooling."""
        return 1 + self.position_weight * self.get_relative_positions(positions)

    def find_phrase(self, phrase: Sequence[int]) -> Tensor:
        """Return the start positions of `phrase`. The batch ends in padding, so no index is out of range."""
        starts = find_nonzero(self.symbol_ids == phrase[0])
        for offset, symbol_id in enumerate(phrase[1:], 1):
            starts = starts[self.symbol_ids[starts + offset] == symbol_id]
        return starts

    def get_chart_indices(self, positions: Tensor) -> Tensor:
        return torch.searchsorted(self.chart_bounds, positions, right=True) - 1

    def filter_positions(self, chart_mask: Tensor, positions: Tensor) -> Tensor:
        """Return those of the sorted `positions` that lie in a chart where `chart_mask` is true."""
        if chart_mask.all():
            return positions
        counts_by_chart = torch.searchsorted(positions, self.chart_bounds).diff()
        return positions[chart_mask.repeat_interleave(counts_by_chart)]

    def get_windows(self, centres: Tensor, width: int) -> Tensor:
        """Return the symbol ids of the windows at `centres`, with shape [len(centres), width]."""
        starts = centres - get_window_extent(width)[0]
        return torch.stack([self.symbol_ids[tap:].index_select(0, starts) for tap in range(width)], 1)

    def _find_phrase_positions(self, phrases: SymbolIds) -> Tensor:
        """Return every position within an occurrence of `phrases`, which are right-padded rows."""
        positions = []
        for row in phrases:
            phrase = row[row != PADDING_ID].tolist()
            positions.append((self.find_phrase(phrase)[:, None] + torch.arange(len(phrase), device=DEVICE)).flatten())
        return torch.cat(positions)

    def _with_symbol_ids(self, symbol_ids: Tensor) -> SymbolBatch:
        batch = copy(self)
        batch.symbol_ids = symbol_ids
        batch.sparse_view = None
        batch._batch_by_status = {}
        return batch


def iterate_batches(
    charts: Sequence[SymbolIds], contexts: Sequence[TokenContexts] | None = None
) -> Iterator[tuple[int, SymbolBatch]]:
    """Yield batches of about `MAX_BATCH_TOKENS` symbols, each with the index of its first chart."""
    start = 0
    token_count = 0
    for end, chart in enumerate(charts, 1):
        token_count += len(chart)
        if token_count >= MAX_BATCH_TOKENS or end == len(charts):
            yield start, SymbolBatch(charts[start:end], contexts[start:end] if contexts else None)
            start = end
            token_count = 0


def _concatenate_on_device(arrays: Sequence[NDArray[np.number]]) -> Tensor:
    return torch.from_numpy(np.concatenate(arrays)).to(DEVICE)
