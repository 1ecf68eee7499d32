"""The encoded training set from which a `SymbolEstimator` fits its parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from phenotyping.engine.arrays import BoolArray, Float32Array, FloatArray, Int32Array
from phenotyping.engine.base import Estimator, FitContext
from phenotyping.engine.embeddings.initialization import initialize_embeddings
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.inputs.chart_batch import ChartBatch
from phenotyping.engine.inputs.corpus import EncodedDataset
from phenotyping.engine.preprocessing.assertion import AssertionStatus
from phenotyping.engine.preprocessing.batch import DEVICE
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID, SymbolIds

MIN_POSITIVE_LOSS_FRACTION = 0.25  # Rare positives are upweighted to this fraction of the loss.


@dataclass(frozen=True)
class TrainingData:
    input: str
    settings: Mapping[str, Any]
    context: FitContext
    dataset: EncodedDataset  # The words of `shared_vectors` have the first ids, and `symbols` the rest.
    symbols: list[str]
    labels: BoolArray
    pretrained_vectors: WordVectors | None  # They initialise the words among `symbols`.
    logit_offsets: FloatArray | None = None  # [charts, folds]: the part of the logits that is already fitted

    @property
    def charts(self) -> Sequence[SymbolIds]:
        return self.dataset.symbol_ids

    @property
    def fold_count(self) -> int:
        return self.context.fold_count

    @property
    def shared_vectors(self) -> WordVectors | None:
        return self.context.corpus.encoder.encoding.shared_vectors

    @property
    def affirmed_status(self) -> AssertionStatus:
        """The status of a statement about the patient, which is ANY if assertions are not detected."""
        return AssertionStatus.AFFIRMED if self.dataset.contexts else AssertionStatus.ANY

    @cached_property
    def training_mask(self) -> BoolArray:
        """Whether each fold trains on each chart: [charts, folds]."""
        return np.asarray(self.context.folds[:, None] != np.arange(self.fold_count))

    @cached_property
    def positive_mask(self) -> BoolArray:
        """Each fold's positive training charts: [charts, folds]."""
        return self.training_mask & self.labels[:, None]

    @cached_property
    def negative_mask(self) -> BoolArray:
        """Each fold's negative training charts: [charts, folds]."""
        return self.training_mask & ~self.labels[:, None]

    @cached_property
    def symbol_vectors(self) -> Float32Array:
        """The initial vector of each of `symbols`."""
        return initialize_embeddings(self.symbols, self.pretrained_vectors, self.context.seed)

    @cached_property
    def embedding(self) -> Tensor:
        return build_embedding(self.symbol_vectors, self.shared_vectors)

    def mask_phrases(self, phrases: Int32Array) -> Self:
        return replace(self, dataset=self.dataset.transform(lambda _, batch: batch.mask_phrases(phrases)))

    def get_targets(self) -> Tensor:
        """Return the labels as floats, repeated for each fold: [charts, folds]."""
        return torch.tensor(self.labels, dtype=torch.float32, device=DEVICE)[:, None].expand(-1, self.fold_count)

    def get_logit_offsets(self) -> Tensor:
        """Return `logit_offsets`, or zeros: [charts, folds]."""
        offsets = np.zeros(self.training_mask.shape) if self.logit_offsets is None else self.logit_offsets
        return torch.tensor(offsets, dtype=torch.float32, device=DEVICE)

    def get_loss_weights(self) -> Tensor:
        """Return each chart's weight in each fold's loss: [charts, folds]. A fold's weights sum to 1."""
        positives = torch.tensor(self.positive_mask, dtype=torch.float32, device=DEVICE)
        negatives = torch.tensor(self.negative_mask, dtype=torch.float32, device=DEVICE)
        positive_fraction = (positives.sum(0) / (positives + negatives).sum(0)).clamp(min=MIN_POSITIVE_LOSS_FRACTION)
        positive_weights = positives / positives.sum(0).clamp(min=1) * positive_fraction
        return positive_weights + negatives / negatives.sum(0).clamp(min=1) * (1 - positive_fraction)


def build_training_data(
    estimator: Estimator, charts: ChartBatch, labels: BoolArray, context: FitContext
) -> TrainingData:
    """Encode `charts` with the symbols that `estimator` may learn."""
    context.corpus.encode(charts.documents, heartbeat=lambda: context.report_progress(0.0))
    symbols, dataset = context.corpus.select_symbols(
        charts.documents,
        context.patient_groups,
        min_patient_count=context.min_feature_patients,
        dictionary=context.allowed_features if estimator.input == "dictionary" else None,
    )
    needs_embeddings = estimator.get_capabilities(estimator.input).needs_embeddings
    pretrained_vectors = context.resources.require_vectors() if needs_embeddings else None
    return TrainingData(estimator.input, estimator.settings, context, dataset, symbols, labels, pretrained_vectors)


def build_embedding(symbol_vectors: Float32Array, shared_vectors: WordVectors | None) -> Tensor:
    """Return one row per id: padding and unknown, then any `shared_vectors`, then the model's `symbol_vectors`."""
    if shared_vectors:
        matrix = shared_vectors.matrix
    else:
        matrix = np.zeros((FIRST_SYMBOL_ID, symbol_vectors.shape[1]), np.float32)
    if len(symbol_vectors):
        matrix = np.concatenate([matrix, symbol_vectors])
    return torch.from_numpy(matrix).to(DEVICE)
