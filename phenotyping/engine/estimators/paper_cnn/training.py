"""Training of the published CNN, one fold at a time."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from phenotyping.engine.arrays import IndexArray
from phenotyping.engine.estimators.cnn.network import FilterBank, Network, pack_networks
from phenotyping.engine.estimators.cnn.parameters import CnnParameters
from phenotyping.engine.estimators.cnn.search import FilterHits, WindowSearch
from phenotyping.engine.estimators.cnn.windows import SelectedWindows
from phenotyping.engine.estimators.optimizers import Adadelta
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.parallel import map_in_threads
from phenotyping.engine.preprocessing.batch import DEVICE, SymbolBatch
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID

INITIAL_WEIGHT_SCALE = 0.03
# The published settings assume raw word2vec vectors, whose norm is about this. The study's vectors have norm 1.
EMBEDDING_NORM = 3.0
MIN_STORED_CHANGE = 0.01  # A fine-tuned vector is stored only if it moved further than this.


class FoldTrainer:
    """The weights and optimiser state of one fold's network."""

    def __init__(self, banks: list[FilterBank], embedding: Tensor, *, dropout: float, max_norm: float) -> None:
        self.banks = banks
        self.embedding = embedding.clone()
        self.intercept = embedding.new_zeros(())
        self._dropout = dropout
        self._max_norm = max_norm
        self._parameters = [self.intercept, *(weights for bank in banks for weights in bank)]
        self._optimizers = [Adadelta(parameter.requires_grad_()) for parameter in self._parameters]
        self._embedding_optimizer = Adadelta(self.embedding)

    def step(self, batch: SymbolBatch, labels: Tensor, generator: torch.Generator) -> float:
        """Take one optimisation step on `batch`, and return its loss."""
        batch, ids = batch.compact_ids()
        vectors = self.embedding.index_select(0, ids).requires_grad_()
        output_weights = torch.cat([bank.output_weights for bank in self.banks])
        is_kept = torch.rand(batch.chart_count, len(output_weights), generator=generator).to(DEVICE) >= self._dropout
        features = compute_pooled_features(self.banks, vectors, batch, is_kept)
        logits = features @ output_weights / (1 - self._dropout) + self.intercept
        loss = functional.binary_cross_entropy_with_logits(logits, labels)

        vector_gradients, *gradients = torch.autograd.grad(loss, [vectors, *self._parameters])
        for optimizer, gradient in zip(self._optimizers, gradients, strict=True):
            optimizer.step(gradient)
        # The vectors of padding and unknown words stay zero.
        rows = (vector_gradients.abs().amax(1) * (ids >= FIRST_SYMBOL_ID)).nonzero()[:, 0]
        self._embedding_optimizer.step_rows(vector_gradients.index_select(0, rows), ids[rows])
        self._apply_max_norm()
        return loss.item()

    @torch.no_grad()
    def _apply_max_norm(self) -> None:
        norm = torch.cat([bank.output_weights for bank in self.banks]).norm()
        scale = (self._max_norm / norm).clamp(max=1)
        for bank in self.banks:
            bank.output_weights.mul_(scale)


def fit_paper_cnn(data: TrainingData) -> CnnParameters:
    networks = [_fit_fold(data, fold, rows) for fold, rows in enumerate(data.context.iterate_training_rows())]
    return pack_networks(networks, data.symbols, data.symbol_vectors, data.shared_vectors)


def compute_pooled_features(
    banks: Sequence[FilterBank], embedding: Tensor, batch: SymbolBatch, is_kept: Tensor | None = None
) -> Tensor:
    """Return convolution, ReLU and max pooling with gradients: [charts, filters]. It is 0 where not `is_kept`."""
    filter_counts = [bank.filter_count for bank in banks]
    if is_kept is None:
        is_kept = torch.ones(batch.chart_count, sum(filter_counts), dtype=torch.bool, device=DEVICE)
    bank_masks = torch.split(is_kept, filter_counts, dim=1)
    centers = batch.symbol_positions

    def search_bank(index: int) -> tuple[FilterHits, SelectedWindows]:
        hits = WindowSearch(banks[index], embedding, batch, centers).find_maxima()
        hits = hits.select(bank_masks[index][hits.charts, hits.filters])
        return hits, SelectedWindows(hits.filters, batch.get_windows(hits.centers, banks[index].width))

    # The widest banks start first, so that the threads finish together.
    searches = map_in_threads(search_bank, range(len(banks))[::-1])[::-1]
    features = []
    for bank, (hits, windows) in zip(banks, searches, strict=True):
        zeros = embedding.new_zeros(batch.chart_count, bank.filter_count)
        features.append(zeros.index_put((hits.charts, hits.filters), windows.compute_preactivations(bank, embedding)))
    return torch.cat(features, dim=1)


def build_random_bank(width: int, filter_count: int, dimensions: int, generator: torch.Generator) -> FilterBank:
    kernels = torch.randn(filter_count, width, dimensions, generator=generator) * INITIAL_WEIGHT_SCALE
    output_weights = torch.randn(filter_count, generator=generator) * INITIAL_WEIGHT_SCALE
    return FilterBank(kernels.to(DEVICE), torch.zeros(filter_count, device=DEVICE), output_weights.to(DEVICE))


def _fit_fold(data: TrainingData, fold: int, training_rows: IndexArray) -> Network:
    settings = data.settings
    generator = torch.Generator().manual_seed((data.context.seed * data.fold_count + fold) % 2**63)
    dimensions = data.embedding.shape[1]
    banks = [build_random_bank(width, settings["filters"], dimensions, generator) for width in settings["widths"]]
    embedding = data.embedding * EMBEDDING_NORM
    trainer = FoldTrainer(banks, embedding, dropout=settings["dropout"], max_norm=settings["max_norm"])
    rows = torch.from_numpy(training_rows)
    labels = torch.tensor(data.labels, dtype=torch.float32)
    for epoch in range(settings["epochs"]):
        minibatches = torch.split(rows[torch.randperm(len(rows), generator=generator)], settings["batch_size"])
        for step, batch_rows in enumerate(minibatches, 1):
            batch = SymbolBatch([data.charts[row] for row in batch_rows.tolist()])
            loss = trainer.step(batch, labels[batch_rows].to(DEVICE), generator)
            fold_fraction = (epoch + step / len(minibatches)) / settings["epochs"]
            data.context.report_progress((fold + fold_fraction) / data.fold_count, epoch=epoch, loss=loss)
    return _to_network(trainer, data.embedding)


def _to_network(trainer: FoldTrainer, initial_embedding: Tensor) -> Network:
    """Return the trained network, with `EMBEDDING_NORM` moved from its embedding into its kernels."""
    tuned_embedding = (trainer.embedding / EMBEDDING_NORM).half()
    tuned_ids = ((tuned_embedding - initial_embedding).norm(dim=1) > MIN_STORED_CHANGE).nonzero()[:, 0]
    banks = [
        FilterBank(bank.kernels.detach() * EMBEDDING_NORM, bank.biases.detach(), bank.output_weights.detach())
        for bank in trainer.banks
    ]
    return Network(banks, trainer.intercept.detach(), tuned_ids, tuned_embedding[tuned_ids])
