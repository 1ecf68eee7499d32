"""Adam and Adadelta, through PyTorch's functional interface.

The `torch.optim.Optimizer` classes import `torch._dynamo` when first used, which takes longer than fitting one
phenotype. These classes only hold the state, and `torch.optim` computes the updates.
"""

from collections.abc import Sequence
from itertools import islice

import torch
from torch import Tensor
from torch.optim.adadelta import adadelta
from torch.optim.adam import adam

ADADELTA_RHO = 0.95


class Adam:
    """Adam with PyTorch's default coefficients, for groups of parameters that each have a learning rate."""

    def __init__(self, groups: Sequence[tuple[list[Tensor], float]]) -> None:
        self._groups = [_AdamGroup(parameters, learning_rate) for parameters, learning_rate in groups]
        self._parameters = [parameter.requires_grad_() for parameters, _ in groups for parameter in parameters]

    def minimize(self, loss: Tensor) -> None:
        """Take one step against the gradient of `loss`."""
        gradients = iter(torch.autograd.grad(loss, self._parameters))
        for group in self._groups:
            group.step(list(islice(gradients, len(group.parameters))))


class _AdamGroup:
    def __init__(self, parameters: list[Tensor], learning_rate: float) -> None:
        self.parameters = parameters
        self._learning_rate = learning_rate
        self._first_moments = [torch.zeros_like(parameter) for parameter in parameters]
        self._second_moments = [torch.zeros_like(parameter) for parameter in parameters]
        self._step_counts = [torch.zeros(()) for _ in parameters]

    @torch.no_grad()
    def step(self, gradients: list[Tensor]) -> None:
        adam(
            params=self.parameters,
            grads=gradients,
            exp_avgs=self._first_moments,
            exp_avg_sqs=self._second_moments,
            max_exp_avg_sqs=[],
            state_steps=self._step_counts,
            foreach=False,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self._learning_rate,
            weight_decay=0,
            eps=1e-8,
            maximize=False,
        )


class Adadelta:
    """Adadelta for one tensor. Use either `step` or `step_rows` on an instance."""

    def __init__(self, parameter: Tensor) -> None:
        self._parameter = parameter
        self._square_gradients = torch.zeros_like(parameter)
        self._square_updates = torch.zeros_like(parameter)
        self._step_count = 0
        self._last_row_steps = parameter.new_zeros(parameter.shape[:1], dtype=torch.long)

    def step(self, gradient: Tensor) -> None:
        _apply_adadelta(self._parameter, gradient, self._square_gradients, self._square_updates)

    @torch.no_grad()
    def step_rows(self, gradient: Tensor, rows: Tensor) -> None:
        """Take a step whose gradient is zero outside `rows`, at no cost for the other rows."""
        # A zero gradient only decays a row's running averages, so the decay of skipped steps is applied now.
        decay = ADADELTA_RHO ** (self._step_count - self._last_row_steps[rows])[:, None]
        values = self._parameter.index_select(0, rows)
        square_gradients = self._square_gradients.index_select(0, rows).mul_(decay)
        square_updates = self._square_updates.index_select(0, rows).mul_(decay)
        _apply_adadelta(values, gradient, square_gradients, square_updates)
        self._parameter.index_copy_(0, rows, values)
        self._square_gradients.index_copy_(0, rows, square_gradients)
        self._square_updates.index_copy_(0, rows, square_updates)
        self._step_count += 1
        self._last_row_steps[rows] = self._step_count


@torch.no_grad()
def _apply_adadelta(parameter: Tensor, gradient: Tensor, square_gradients: Tensor, square_updates: Tensor) -> None:
    adadelta(
        params=[parameter],
        grads=[gradient],
        square_avgs=[square_gradients],
        acc_deltas=[square_updates],
        state_steps=[torch.zeros(())],  # The update does not depend on the step count.
        foreach=False,
        lr=1.0,
        rho=ADADELTA_RHO,
        eps=1e-6,
        weight_decay=0,
        maximize=False,
    )
