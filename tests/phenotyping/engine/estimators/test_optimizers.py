"""The functional optimisers, compared with PyTorch's optimiser classes."""

import pytest
import torch

from phenotyping.engine.estimators.optimizers import Adadelta, Adam

pytestmark = pytest.mark.slow  # The optimiser classes import torch._dynamo.


@pytest.fixture
def gradients():
    """Thirty gradients, in which most rows are zero."""
    gradients = torch.randn(30, 9, 2, generator=torch.Generator().manual_seed(0))
    gradients[gradients[..., 0] < 0.5] = 0
    return gradients


def run_reference(optimizer_class, gradients, **options):
    parameter = torch.zeros(9, 2, requires_grad=True)
    optimizer = optimizer_class([parameter], **options)
    for gradient in gradients:
        parameter.grad = gradient.clone()
        optimizer.step()
    return parameter.detach()


def test_adam_equals_pytorchs(gradients):
    parameter = torch.zeros(9, 2, requires_grad=True)
    optimizer = Adam([([parameter], 0.1)])
    for gradient in gradients:
        optimizer.minimize((parameter * gradient).sum())
    torch.testing.assert_close(parameter.detach(), run_reference(torch.optim.Adam, gradients, lr=0.1))


def test_adadelta_equals_pytorchs(gradients):
    parameter = torch.zeros(9, 2)
    optimizer = Adadelta(parameter)
    for gradient in gradients:
        optimizer.step(gradient)
    torch.testing.assert_close(parameter, run_reference(torch.optim.Adadelta, gradients, rho=0.95))


def test_adadelta_on_the_nonzero_rows_equals_pytorchs_on_all_rows(gradients):
    parameter = torch.zeros(9, 2)
    optimizer = Adadelta(parameter)
    for gradient in gradients:
        rows = gradient.any(1).nonzero()[:, 0]
        optimizer.step_rows(gradient[rows], rows)
    torch.testing.assert_close(parameter, run_reference(torch.optim.Adadelta, gradients, rho=0.95))
