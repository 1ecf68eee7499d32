"""Gradient-based explanations of a CNN, which complement its exact contributions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from phenotyping.engine.classifier import Classifier, HeldOutFolds
from phenotyping.engine.documents import ChartDocuments, Resources
from phenotyping.engine.errors import EngineError
from phenotyping.engine.estimators.cnn.context_gate import ContextGate
from phenotyping.engine.estimators.cnn.estimator import CnnEstimator
from phenotyping.engine.estimators.cnn.network import FilterBank, Network, unpack_networks
from phenotyping.engine.estimators.cnn.pruning import UpperBoundPruner
from phenotyping.engine.estimators.cnn.search import WindowSearch
from phenotyping.engine.estimators.thresholds.estimator import ThresholdCnnEstimator
from phenotyping.engine.estimators.training_data import build_embedding
from phenotyping.engine.explanation.contributions import Explanation
from phenotyping.engine.explanation.spans import NO_SPANS, Spans
from phenotyping.engine.inputs.chart_batch import ChartBatch, Encoding, SymbolEncoder
from phenotyping.engine.inputs.encoding import EncodedCharts, TokenizedCharts
from phenotyping.engine.preprocessing.batch import DEVICE, SymbolBatch, get_window_extent
from phenotyping.engine.registry import get_estimator_class

MIN_WORD_ATTRIBUTION = 0.1  # In calibrated logits. It is below a phrase's minimum, which is divided among its words.
INTEGRATION_STEPS = 64
INTEGRATION_BATCH_SIZE = 8
MAX_SALIENT_PHRASES = 5  # Per chart


class _GradientInputs(NamedTuple):
    networks: list[Network]
    embedding: Tensor
    tokenized: TokenizedCharts
    encoded: EncodedCharts


def compute_word_attributions(
    classifier: Classifier, resources: Resources, chart: ChartDocuments, fold: int | None
) -> bytes:
    """Return the integrated gradients of the calibrated logit for each word of `chart`, as packed highlights."""
    networks, embedding, tokenized, encoded = _prepare_inputs(classifier, resources, [chart], [fold])
    weights = np.zeros(len(encoded.batch.symbol_ids))
    for network, fold_weight in zip(networks, classifier.get_fold_weights([fold])[0], strict=True):
        if fold_weight:
            weights += fold_weight * compute_integrated_gradients(network, embedding, encoded.batch).numpy(force=True)
    positions = np.flatnonzero(weights)
    symbols = Spans(np.zeros_like(positions), positions, positions, weights[positions] * classifier.calibration.slope)
    # Merging joins a word's characters, or a word and its concept.
    words = Spans.concatenate([encoded.to_token_spans(symbols), _attribute_thresholds(classifier, chart, fold)]).merge()
    is_displayed = tokenized.is_word[words.firsts] & (abs(words.weights) >= MIN_WORD_ATTRIBUTION)
    return tokenized.pack_highlights(words.select(is_displayed))[0]


def find_salient_phrases(
    classifier: Classifier, resources: Resources, charts: Sequence[ChartDocuments], folds: HeldOutFolds
) -> list[bytes]:
    """Return each chart's most salient non-overlapping windows, as packed highlights. Saliency is unsigned."""
    if not charts:
        return []
    networks, embedding, tokenized, encoded = _prepare_inputs(classifier, resources, charts, folds)
    batch = encoded.batch
    fold_weights = torch.tensor(classifier.get_fold_weights(folds), device=DEVICE).T
    position_charts = batch.get_chart_indices(torch.arange(len(batch.symbol_ids), device=DEVICE))
    squares = fold_weights.new_zeros(len(networks[0].banks), len(batch.symbol_ids))
    for network, weights in zip(networks, fold_weights, strict=True):
        squares += (compute_saliency(network, embedding, batch, weights > 0) * weights[position_charts]).square()
    saliency = squares.sqrt().numpy(force=True) * classifier.calibration.slope

    bank_indices, centers = saliency.nonzero()
    left_extents, right_extents = np.array([get_window_extent(bank.width) for bank in networks[0].banks]).T
    windows = Spans(
        charts=position_charts.numpy(force=True)[centers],
        firsts=centers - left_extents[bank_indices],
        lasts=centers + right_extents[bank_indices],
        weights=saliency[bank_indices, centers],
    )
    return tokenized.pack_highlights(_suppress_non_maxima(encoded.to_token_spans(windows)))


def compute_integrated_gradients(network: Network, embedding: Tensor, batch: SymbolBatch) -> Tensor:
    """Return the attribution of each position of `batch`, against a baseline of zero vectors.

    Scaling all vectors by one factor never changes a filter's maximal window. So only those windows are integrated,
    and the cost does not grow with the chart's length.
    """
    from captum.attr import IntegratedGradients  # Slow to import, and only this function needs it.

    embedding = network.get_tuned_embedding(embedding)
    attributions = embedding.new_zeros(len(batch.symbol_ids))
    for bank_index, bank in enumerate(network.banks):
        bank_input = network.get_bank_input(batch, bank_index)
        # A filter with a positive bias can be inactive on the chart and still fire on the path from the baseline.
        hits = WindowSearch(bank, embedding, bank_input, bank_input.symbol_positions).find_maxima(-torch.inf)
        if not len(hits.centers):
            continue
        filters = bank.select(hits.filters)
        filters = filters._replace(output_weights=filters.output_weights * bank_input.get_position_gains(hits.centers))
        window_attributions = IntegratedGradients(_compute_bank_logit).attribute(
            embedding[bank_input.get_windows(hits.centers, bank.width)][None],
            additional_forward_args=(filters,),
            n_steps=INTEGRATION_STEPS,
            internal_batch_size=INTEGRATION_BATCH_SIZE,
        )
        left_extent, _ = get_window_extent(bank.width)
        positions = hits.centers[:, None] + torch.arange(bank.width, device=DEVICE) - left_extent
        attributions.index_add_(0, positions.flatten(), window_attributions.sum(3).flatten().float())
    return attributions


def compute_saliency(network: Network, embedding: Tensor, batch: SymbolBatch, chart_mask: Tensor) -> Tensor:
    """Return the saliency of Gehrmann et al. (2018) for the charts in `chart_mask`: [banks, positions].

    It is the norm of the logit's gradient with respect to the feature maps. For each filter that fires, that gradient
    is its output weight at its maximal window, and it is zero everywhere else.
    """
    embedding = network.get_tuned_embedding(embedding)
    squares = embedding.new_zeros(len(network.banks), len(batch.symbol_ids))
    for bank_index, bank in enumerate(network.banks):
        bank_input = network.get_bank_input(batch, bank_index)
        centers = UpperBoundPruner(bank, embedding).find_candidate_centers(bank_input)
        hits = WindowSearch(bank, embedding, bank_input, bank_input.filter_positions(chart_mask, centers)).find_maxima()
        gradients = bank.output_weights[hits.filters] * bank_input.get_position_gains(hits.centers)
        squares[bank_index].index_add_(0, hits.centers, gradients.square())
    return squares.sqrt()


def _attribute_thresholds(classifier: Classifier, chart: ChartDocuments, fold: int | None) -> Spans:
    """Return the contributions of any threshold filters. They read no word vector, so each is attributed whole."""
    estimator = classifier.estimator
    if not isinstance(estimator, ThresholdCnnEstimator) or not estimator.thresholds:
        return NO_SPANS
    charts = ChartBatch([chart]).with_fold_weights(classifier.get_fold_weights([fold]))
    explanation = estimator.thresholds.add_to_explanation(Explanation.from_logits(np.zeros(1)), charts)
    return explanation.contributions.scale(classifier.calibration.slope)


def _prepare_inputs(
    classifier: Classifier, resources: Resources, charts: Sequence[ChartDocuments], folds: HeldOutFolds
) -> _GradientInputs:
    if not isinstance(classifier.estimator, CnnEstimator):
        title = get_estimator_class(classifier.kind).title
        raise EngineError(f"{title} has no filters, and only a CNN is explained by gradient.")
    classifier.validate_resources(resources)
    parameters = classifier.estimator.parameters
    encoding = Encoding.from_capabilities(classifier.input, classifier.capabilities, resources)
    encoder = SymbolEncoder(encoding, encoding.build_symbol_table(parameters.symbols), resources)
    tokenized = TokenizedCharts(charts)
    embedding = build_embedding(parameters.symbol_vectors, encoding.shared_vectors)
    encoded = encoder.encode(tokenized)
    masked_batch = encoded.batch.mask_phrases(parameters.masked_phrases)
    encoded.batch = ContextGate.from_parameters(parameters).apply(masked_batch, classifier.get_fold_weights(folds))
    return _GradientInputs(unpack_networks(parameters), embedding, tokenized, encoded)


def _suppress_non_maxima(windows: Spans) -> Spans:
    """Repeatedly take each chart's most salient window, and discard the windows that overlap it."""
    order = np.argsort(-windows.weights, kind="stable")
    remaining = windows.select(order[: np.count_nonzero(windows.weights)])
    selected = []
    for _ in range(MAX_SALIENT_PHRASES):
        _, first_rows = np.unique(remaining.charts, return_index=True)
        best = remaining.select(first_rows)
        selected.append(best)
        remaining = remaining.select(~remaining.overlaps(best))
    return Spans.concatenate(selected)


def _compute_bank_logit(windows: Tensor, bank: FilterBank) -> Tensor:
    """Return the bank's term of the logit, given one window per filter: [steps, filters, width, dimensions]."""
    return ((windows * bank.kernels).sum((2, 3)) + bank.biases).relu() @ bank.output_weights
