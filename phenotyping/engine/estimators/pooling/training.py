"""Joint training of the pooling networks of all folds."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor
from torch.nn import functional

from phenotyping.engine.estimators.ngrams.features import build_sparse_matrix, drop_unused_symbols, select_ngrams
from phenotyping.engine.estimators.optimizers import Adam
from phenotyping.engine.estimators.pooling.parameters import POOLING_MODES, PoolingParameters
from phenotyping.engine.estimators.training_data import TrainingData
from phenotyping.engine.preprocessing.batch import DEVICE

MIN_SCALE = 1e-3
# Fine-tuning soon moves a mean by many times its initial standard deviation, and it would then dominate the maximum.
MEAN_POOLING_GAIN = 0.03


class PoolingTrainer:
    """Each fold fine-tunes its own copy of the vectors. The copies are stacked, so one pass serves every fold."""

    def __init__(self, data: TrainingData, modes: Sequence[str]) -> None:
        self._data = data
        self._modes = modes
        self._generator = torch.Generator().manual_seed(data.context.seed % 2**63)
        self._ngrams, counts = select_ngrams(data, [1])
        self._matrix = build_sparse_matrix(counts, counts.frequencies, (len(data.charts), len(self._ngrams)))
        self._has_features = torch.tensor(np.diff(self._matrix.indptr) > 0, device=DEVICE)[:, None, None]

        initial_vectors = data.embedding[torch.tensor(self._ngrams[:, 0], device=DEVICE)][:, None]
        self._pooled_means, self._pooled_scales = self._fit_standardization(initial_vectors)
        hidden_shape = (data.fold_count, data.settings["units"])
        self._vectors = initial_vectors.repeat(1, data.fold_count, 1)
        self._hidden_weights = self._sample_weights(*hidden_shape, self._pooled_means.numel())
        self._hidden_biases = torch.zeros(hidden_shape, device=DEVICE)
        self._output_weights = self._sample_weights(*hidden_shape)
        self._intercepts = torch.zeros(data.fold_count, device=DEVICE)

    def fit(self) -> PoolingParameters:
        settings = self._data.settings
        layer_parameters = [self._hidden_weights, self._hidden_biases, self._output_weights, self._intercepts]
        optimizer = Adam([([self._vectors], settings["vector_rate"]), (layer_parameters, settings["learning_rate"])])
        targets = self._data.get_targets()
        loss_weights = self._data.get_loss_weights()
        for epoch in range(settings["epochs"]):
            order = torch.randperm(len(targets), generator=self._generator)
            for rows in torch.split(order, settings["batch_size"]):
                logits = self._compute_logits(rows)
                loss = functional.binary_cross_entropy_with_logits(logits, targets[rows], loss_weights[rows])
                loss = loss * len(targets)  # Each fold's weights sum to 1 over all charts.
                optimizer.minimize(loss)
                self._data.context.report_progress((epoch + 1) / settings["epochs"], epoch=epoch, loss=loss.item())
        return self._to_parameters()

    def _compute_logits(self, rows: Tensor) -> Tensor:
        """Return the logits of the charts at `rows`, with dropout: [charts, folds]."""
        pooled = self._pool_vectors(self._matrix[rows.numpy()], self._vectors)
        inputs = ((pooled - self._pooled_means) / self._pooled_scales).flatten(2) * self._has_features[rows]
        keep_probability = 1 - self._data.settings["dropout"]
        is_kept = torch.rand(inputs.shape, generator=self._generator).to(DEVICE) < keep_probability
        inputs = inputs * is_kept / keep_probability
        hidden = (torch.einsum("cfd,fud->cfu", inputs, self._hidden_weights) + self._hidden_biases).relu()
        return (hidden * self._output_weights).sum(2) + self._intercepts

    def _pool_vectors(self, matrix: csr_array, vectors: Tensor) -> Tensor:
        """Pool `vectors` [features, folds, dimensions] over each chart: [charts, folds, modes, dimensions]."""
        features = torch.tensor(matrix.indices, device=DEVICE).long()
        offsets = torch.tensor(matrix.indptr[:-1], device=DEVICE).long()
        pooled = [functional.embedding_bag(features, vectors.flatten(1), offsets, mode=mode) for mode in self._modes]
        return torch.stack([values.view(-1, *vectors.shape[1:]) for values in pooled], dim=2)

    def _fit_standardization(self, initial_vectors: Tensor) -> tuple[Tensor, Tensor]:
        """Return the means and scales of the pooled vectors, which vary little between charts. No label is used."""
        deviations, means = torch.std_mean(self._pool_vectors(self._matrix, initial_vectors)[:, 0], 0)
        scales = deviations.mean(1, keepdim=True).clamp(min=MIN_SCALE).repeat(1, deviations.shape[1])
        if "mean" in self._modes:
            scales[0] /= MEAN_POOLING_GAIN
        return means, scales

    def _sample_weights(self, *shape: int) -> Tensor:
        return torch.randn(shape, generator=self._generator).to(DEVICE) / sqrt(shape[-1])

    def _to_parameters(self) -> PoolingParameters:
        symbols, ngrams = drop_unused_symbols(self._ngrams, self._data.symbols)
        return PoolingParameters(
            symbols=symbols,
            intercepts=self._intercepts.numpy(force=True),
            ngrams=ngrams,
            uses_mode=np.array([mode in self._modes for mode in POOLING_MODES]),
            vectors=self._vectors.half().numpy(force=True),
            pooled_means=self._pooled_means.numpy(force=True),
            hidden_weights=(self._hidden_weights / self._pooled_scales.flatten()).numpy(force=True),
            hidden_biases=self._hidden_biases.numpy(force=True),
            output_weights=self._output_weights.numpy(force=True),
        )
