"""The parameters of a pooling network, and its forward pass in NumPy."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from phenotyping.engine.arrays import BoolArray, Float16Array, Float32Array, FloatArray, IndexArray
from phenotyping.engine.estimators.ngrams.counting import FeatureCounts
from phenotyping.engine.estimators.ngrams.parameters import NgramParameters
from phenotyping.engine.limits import MAX_DIMENSIONS
from phenotyping.engine.serialization.validation import validate_array, validate_condition

POOLING_MODES = ("mean", "max")


@dataclass(frozen=True)
class PoolingParameters(NgramParameters):
    """One network per fold. The features are single symbols."""

    STORAGE_KEYS = NgramParameters.STORAGE_KEYS | {
        "uses_mode": "pools",
        "vectors": "vectors",
        "pooled_means": "centres",
        "hidden_weights": "layers",
        "hidden_biases": "biases",
        "output_weights": "heads",
    }

    uses_mode: BoolArray  # One flag for each of POOLING_MODES
    vectors: Float16Array  # [features, folds, dimensions]
    pooled_means: Float32Array  # [modes, dimensions]: the mean over the training charts, which is subtracted
    hidden_weights: Float32Array  # [folds, units, modes * dimensions]
    hidden_biases: Float32Array  # [folds, units]
    output_weights: Float32Array  # [folds, units]

    def validate(self) -> None:
        super().validate()
        sizes = range(1, MAX_DIMENSIONS + 1)
        validate_array(self.uses_mode, "pools", np.bool_, (len(POOLING_MODES),))
        validate_condition(self.uses_mode.any(), "it pools nothing")
        validate_array(self.vectors, "vectors", np.float16, (len(self.ngrams), self.fold_count, sizes))
        validate_array(self.pooled_means, "means", np.float32, (int(self.uses_mode.sum()), self.vectors.shape[2]))
        validate_array(self.hidden_weights, "layers", np.float32, (self.fold_count, sizes, self.pooled_means.size))
        validate_array(self.hidden_biases, "biases", np.float32, self.hidden_weights.shape[:2])
        validate_array(self.output_weights, "output weights", np.float32, self.hidden_weights.shape[:2])

    def compute_logits(self, counts: FeatureCounts, fold_weights: FloatArray) -> tuple[FloatArray, FloatArray]:
        logits = np.zeros(len(fold_weights))
        contributions = np.zeros(len(counts.charts))
        chart_bounds = np.searchsorted(counts.charts, np.arange(len(fold_weights) + 1))
        for chart, (start, end) in enumerate(pairwise(chart_bounds.tolist())):
            features = counts.features[start:end]
            logits[chart], contributions[start:end] = self._compute_chart_logit(features, fold_weights[chart])
        return logits, contributions

    def _compute_chart_logit(self, features: IndexArray, fold_weights: FloatArray) -> tuple[float, FloatArray]:
        """Return one chart's logit and the contributions of its `features`.

        Given the active ReLU units the network is linear, so the logit apart from the biases decomposes exactly.
        """
        if not len(features):
            fold_logits = self.intercepts + (self.output_weights * self.hidden_biases.clip(0)).sum(1)
            return float(fold_weights @ fold_logits), np.empty(0)
        uses_mean, uses_max = self.uses_mode
        vectors = self._float32_vectors[features]
        pooled_parts = []
        if uses_mean:
            pooled_parts.append(vectors.mean(0))
        if uses_max:
            pooled_parts.append(vectors.max(0))
        pooled = np.stack(pooled_parts, axis=1) - self.pooled_means  # [folds, modes, dimensions]
        hidden = np.matvec(self.hidden_weights, pooled.reshape(self.fold_count, -1)) + self.hidden_biases
        active_weights = self.output_weights * (hidden > 0) * fold_weights[:, None].astype(np.float32)
        logit = float(fold_weights @ self.intercepts + (active_weights * hidden).sum())

        gradients = np.vecmat(active_weights, self.hidden_weights).reshape(pooled.shape)
        contributions = np.zeros(len(features))
        if uses_mean:
            contributions += np.tensordot(vectors - self.pooled_means[0], gradients[:, 0]) / len(features)
        if uses_max:
            contributions += np.bincount(vectors.argmax(0).ravel(), (pooled * gradients)[:, -1].ravel(), len(features))
        return logit, contributions

    @cached_property
    def _float32_vectors(self) -> Float32Array:
        return self.vectors.astype(np.float32)
