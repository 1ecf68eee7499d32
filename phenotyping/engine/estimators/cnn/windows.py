"""Differentiable evaluation of filters on selected windows.

Max pooling passes a gradient to only one window per filter. `search` finds those windows without autograd, and only
they are evaluated again here.
"""

import warnings
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from phenotyping.engine.estimators.cnn.network import FilterBank

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta", UserWarning)


class SelectedWindows:
    """Windows of symbol ids [windows, width], each for one of `filters`.

    The product of a tap and a symbol is computed once, however many windows contain that pair.
    """

    def __init__(self, filters: Tensor, window_ids: Tensor) -> None:
        width = window_ids.shape[1]
        tap_indices = filters * width + torch.arange(width, device=filters.device)[:, None]
        pairs, self._pair_indices = torch.unique(tap_indices << 32 | window_ids.T, return_inverse=True)
        self._filters = filters
        self._pair_taps = pairs >> 32
        self._pair_ids = pairs & (2**32 - 1)

    def compute_preactivations(self, bank: FilterBank, embedding: Tensor) -> Tensor:
        return self.compute_tap_products(bank, embedding).sum(0) + bank.biases.index_select(0, self._filters)

    def compute_tap_products(self, bank: FilterBank, embedding: Tensor) -> Tensor:
        """Return what each tap adds to each window: [width, windows]."""
        taps = bank.kernels.flatten(0, 1)
        products: Tensor = _SampledProducts.apply(taps, embedding, self._pair_taps, self._pair_ids)
        return products.index_select(0, self._pair_indices.flatten()).view_as(self._pair_indices)


class _SampledProducts(torch.autograd.Function):
    """`(left[rows] * right[columns]).sum(1)` for sorted, distinct pairs, without gathering either operand."""

    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        context.save_for_backward(left, right, rows, columns)
        pattern = torch.sparse_csr_tensor(
            _get_row_offsets(rows, len(left)),
            columns,
            left.new_zeros(len(rows)),
            (len(left), len(right)),
            check_invariants=False,
        )
        products: Tensor = torch.sparse.sampled_addmm(pattern, left, right.T)
        return products.values()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor | None, None, None]:
        left, right, rows, columns = context.saved_tensors
        left_gradient = _sum_weighted_rows(right, columns, gradient, _get_row_offsets(rows, len(left)))
        right_gradient = None
        if context.needs_input_grad[1]:
            sorted_columns, order = columns.sort(stable=True)
            offsets = _get_row_offsets(sorted_columns, len(right))
            right_gradient = _sum_weighted_rows(left, rows[order], gradient[order], offsets)
        return left_gradient, right_gradient, None, None


def _get_row_offsets(sorted_rows: Tensor, row_count: int) -> Tensor:
    """Convert sorted row indices to compressed sparse row offsets."""
    return torch.searchsorted(sorted_rows, torch.arange(row_count + 1, device=sorted_rows.device))


def _sum_weighted_rows(matrix: Tensor, rows: Tensor, weights: Tensor, offsets: Tensor) -> Tensor:
    return functional.embedding_bag(
        rows, matrix.detach(), offsets, mode="sum", per_sample_weights=weights, include_last_offset=True
    )
