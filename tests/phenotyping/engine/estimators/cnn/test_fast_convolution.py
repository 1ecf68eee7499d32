"""The fast convolution, compared with `nn.Conv1d` on the same weights."""

import numpy as np
import pytest
import torch

from phenotyping.engine.estimators.cnn import search
from phenotyping.engine.estimators.cnn.inference import CnnPredictor
from phenotyping.engine.estimators.cnn.pruning import UpperBoundPruner
from phenotyping.engine.estimators.cnn.search import WindowSearch
from phenotyping.engine.estimators.paper_cnn.training import compute_pooled_features
from phenotyping.engine.preprocessing.batch import DEVICE, SymbolBatch, join_with_padding


@pytest.fixture
def charts(embedding):
    generator = np.random.default_rng(0)
    note_lengths = [[1], [2], [300], [5, 1, 40], [17], [3, 3]]
    return [[generator.integers(1, len(embedding), length) for length in lengths] for lengths in note_lengths]


@pytest.fixture
def batch(charts):
    return SymbolBatch([join_with_padding(chart) for chart in charts])


def compute_reference_features(reference, charts):
    """Convolve each note separately, so that no window spans two notes."""
    chart_features = []
    for chart in charts:
        note_features = [reference.compute_features(torch.tensor(note, device=DEVICE)[None]) for note in chart]
        chart_features.append(torch.cat(note_features).max(0).values)
    return torch.stack(chart_features)


@pytest.mark.parametrize("chunk_values", [50, search.MAX_CHUNK_VALUES])
def test_features_equal_those_of_conv1d(network, embedding, reference, charts, batch, chunk_values, monkeypatch):
    monkeypatch.setattr(search, "MAX_CHUNK_VALUES", chunk_values)
    expected = compute_reference_features(reference, charts)
    assert 0.2 < (expected > 0).float().mean() < 0.9
    torch.testing.assert_close(compute_pooled_features(network.banks, embedding, batch), expected)


def test_gradients_equal_those_of_conv1d(network, embedding, reference, charts, batch):
    for weights in [embedding, *(weights for bank in network.banks for weights in bank)]:
        weights.requires_grad_()
    output_weights = torch.cat([bank.output_weights for bank in network.banks])
    (compute_pooled_features(network.banks, embedding, batch) @ output_weights).sin().sum().backward()
    (compute_reference_features(reference, charts) @ reference.output_weights).sin().sum().backward()

    gradient_pairs = [
        (embedding.grad[1:], reference.embedding.weight.grad[1:]),
        (torch.cat([bank.output_weights.grad for bank in network.banks]), reference.output_weights.grad),
    ]
    for bank, convolution in zip(network.banks, reference.convolutions, strict=True):
        gradient_pairs.append((bank.kernels.grad, convolution.weight.grad.transpose(1, 2)))
        gradient_pairs.append((bank.biases.grad, convolution.bias.grad))
    for actual, expected in gradient_pairs:
        assert expected.any()
        torch.testing.assert_close(actual, expected, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("is_pruned", [False, True])
def test_logits_equal_those_of_conv1d(network, embedding, reference, charts, batch, is_pruned):
    if is_pruned:
        for bank, convolution in zip(network.banks, reference.convolutions, strict=True):
            convolution.bias.data = bank.biases.fill_(-2 * bank.width**0.5)
    prediction = CnnPredictor([network], embedding).predict(batch, np.ones((len(charts), 1)))
    expected = compute_reference_features(reference, charts) @ reference.output_weights + reference.intercept
    np.testing.assert_allclose(prediction.output.logits, expected.numpy(force=True), atol=1e-4)


@pytest.mark.parametrize("width", range(1, 6))
def test_pruning_drops_windows_but_none_that_fire(network, embedding, batch, width):
    bank = network.banks[width - 1]._replace(biases=torch.full((6,), -2 * width**0.5, device=DEVICE))
    thresholds = torch.zeros(batch.chart_count, 6, device=DEVICE)
    firing = WindowSearch(bank, embedding, batch, batch.symbol_positions).find_above(embedding, thresholds).centers
    candidates = UpperBoundPruner(bank, embedding).find_candidate_centers(batch)
    assert len(firing)
    assert set(firing.tolist()) <= set(candidates.tolist()) < set(batch.symbol_positions.tolist())


def test_a_search_for_filters_that_fire_everywhere_stops_early(network, embedding, batch, monkeypatch):
    monkeypatch.setattr(search, "MAX_CHUNK_VALUES", 60)
    monkeypatch.setattr(search, "MAX_HITS", 100)
    thresholds = torch.full((batch.chart_count, 6), -torch.inf, device=DEVICE)
    hits = WindowSearch(network.banks[0], embedding, batch, batch.symbol_positions).find_above(embedding, thresholds)
    assert 100 < len(hits.centers) <= 160
