import pytest
import torch
from torch import nn

from phenotyping.engine.estimators.cnn.network import FilterBank, Network
from phenotyping.engine.preprocessing.batch import DEVICE


class ReferenceCnn(nn.Module):
    """The weights of `network` in standard PyTorch layers, with which the fast convolution must agree."""

    def __init__(self, network, embedding):
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(network.get_tuned_embedding(embedding).clone(), freeze=False)
        self.convolutions = nn.ModuleList()
        for bank in network.banks:
            convolution = nn.Conv1d(100, bank.filter_count, bank.width)
            convolution.load_state_dict({"weight": bank.kernels.transpose(1, 2), "bias": bank.biases})
            self.convolutions.append(convolution)
        self.output_weights = nn.Parameter(torch.cat([bank.output_weights for bank in network.banks]).detach())
        self.intercept = network.intercept

    def compute_features(self, ids):
        vectors = self.embedding(ids).transpose(1, 2)
        feature_maps = []
        for convolution in self.convolutions:
            (width,) = convolution.kernel_size
            feature_maps.append(convolution(nn.functional.pad(vectors, ((width - 1) // 2, width // 2))))
        return torch.cat(feature_maps, 1).relu().max(2).values

    def forward(self, ids):
        return self.compute_features(ids) @ self.output_weights + self.intercept


@pytest.fixture
def embedding(vectors):
    return torch.tensor(vectors.matrix, device=DEVICE)


@pytest.fixture
def network():
    """Six random filters of every width, with biases of both signs."""
    generator = torch.Generator().manual_seed(0)

    def sample_weights(*shape):
        return torch.randn(shape, generator=generator).to(DEVICE)

    banks = [
        FilterBank(sample_weights(6, width, 100), sample_weights(6) * 2 - 2, sample_weights(6)) for width in range(1, 8)
    ]
    return Network(banks, torch.tensor(0.3, device=DEVICE))


@pytest.fixture
def reference(network, embedding, monkeypatch):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)  # With TF32, a GPU convolves to three digits.
    return ReferenceCnn(network, embedding).to(DEVICE)
