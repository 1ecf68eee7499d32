"""A fitted estimator with its calibration, and the format in which it is stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from phenotyping.engine.arrays import FloatArray
from phenotyping.engine.base import Capabilities, Estimator, FeatureWeight, LearnedThreshold
from phenotyping.engine.documents import Resources
from phenotyping.engine.errors import EngineError
from phenotyping.engine.model_selection.calibration import IDENTITY_CALIBRATION, Calibration
from phenotyping.engine.model_selection.fold_ensemble import get_multifold_class
from phenotyping.engine.registry import get_capabilities, get_estimator_class, list_estimators
from phenotyping.engine.serialization import storage
from phenotyping.engine.serialization.validation import validate_array, validate_condition

# Stored names. Changing one makes existing models unreadable.
MODEL_FORMAT = "model"
HEADER_KEY = "header"
CALIBRATION_KEY = "calibration"
ENSEMBLE_WEIGHTS_KEY = "unseen_votes"
FINGERPRINT_KEY = "fingerprint"
CLASSIFIER_KEYS = {HEADER_KEY, CALIBRATION_KEY, ENSEMBLE_WEIGHTS_KEY, FINGERPRINT_KEY}

HeldOutFolds = Sequence[int | None]  # For each chart, the fold that held it out, or None if it was not trained on


@dataclass(frozen=True)
class Classifier:
    """The model of one phenotype."""

    kind: str
    estimator: Estimator
    calibration: Calibration
    ensemble_weights: FloatArray  # Each fold's weight for a chart that was not trained on
    vectors_fingerprint: bytes = b""

    @property
    def input(self) -> str:
        return self.estimator.input

    @property
    def capabilities(self) -> Capabilities:
        return get_capabilities(self.kind, self.input)

    def validate_resources(self, resources: Resources) -> None:
        """Raise `EngineError` unless `resources` has what this model needs to score."""
        capabilities = self.capabilities
        if capabilities.needs_concepts:
            resources.require_vocabulary()
        if capabilities.references_embeddings and resources.require_vectors().fingerprint != self.vectors_fingerprint:
            raise EngineError("This model was trained with other word vectors. Train it again.")

    def get_fold_weights(self, folds: HeldOutFolds) -> FloatArray:
        """Return each fold's weight for each chart: [charts, folds]."""
        fold_count = self.estimator.fold_count
        weights = np.vstack([np.eye(fold_count), self.ensemble_weights])
        return weights[[fold_count if fold is None else fold for fold in folds]]

    def list_features(self) -> list[FeatureWeight] | None:
        """Return the features by descending weight, or None if the model has no per-feature weights."""
        return self.estimator.list_features(self.ensemble_weights)

    def list_thresholds(self) -> list[LearnedThreshold]:
        """Return the thresholds on measurements by descending weight, which is in calibrated log odds."""
        thresholds = self.estimator.list_thresholds(self.ensemble_weights)
        return [threshold._replace(weight=threshold.weight * self.calibration.slope) for threshold in thresholds]

    def to_bytes(self) -> bytes:
        header = {"kind": self.kind, "input": self.input, "symbols": self.estimator.symbols}
        arrays = {
            **self.estimator.to_arrays(),
            HEADER_KEY: storage.encode_json(header),
            CALIBRATION_KEY: np.array(self.calibration, np.float64),
            ENSEMBLE_WEIGHTS_KEY: self.ensemble_weights,
            FINGERPRINT_KEY: np.frombuffer(self.vectors_fingerprint, np.uint8),
        }
        return storage.dump_arrays(arrays, format_name=MODEL_FORMAT)

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        """Invert `to_bytes`. `data` is untrusted: raise `EngineError` unless it is safe to score with."""
        arrays = storage.load_arrays(data, format_name=MODEL_FORMAT)
        validate_condition(HEADER_KEY in arrays, "it has no header")
        kind, input, symbols = _parse_header(storage.decode_json(arrays[HEADER_KEY], format_name=MODEL_FORMAT))
        validate_condition(arrays.keys() >= CLASSIFIER_KEYS, "it has wrong parts")

        estimator_arrays = {key: array for key, array in arrays.items() if key not in CLASSIFIER_KEYS}
        estimator = get_multifold_class(get_estimator_class(kind), input).from_arrays(input, estimator_arrays, symbols)
        calibration = Calibration.from_array(arrays[CALIBRATION_KEY])
        ensemble_weights = arrays[ENSEMBLE_WEIGHTS_KEY]
        validate_array(ensemble_weights, "fold weights", np.float64, (estimator.fold_count,), 0, 1)
        validate_condition(np.isclose(ensemble_weights.sum(), 1), "its fold weights do not add up")
        return cls(kind, estimator, calibration, ensemble_weights, arrays[FINGERPRINT_KEY].tobytes())

    @classmethod
    def from_settings(cls, kind: str, input: str, settings: Mapping[str, Any]) -> Self:
        """Return the classifier of an estimator that is not trainable, which its `settings` define completely."""
        return cls(kind, get_estimator_class(kind)(input, settings), IDENTITY_CALIBRATION, np.ones(1))


def recalibrate_model(
    weights: bytes, probabilities: ArrayLike, labels: ArrayLike, sample_weights: ArrayLike
) -> tuple[bytes, float]:
    """Refit a stored model's calibration on its own `probabilities`, and return its new bytes and threshold."""
    classifier = Classifier.from_bytes(weights)
    calibration = classifier.calibration.refit(
        np.asarray(probabilities, float), np.asarray(labels, bool), np.asarray(sample_weights, float)
    )
    return replace(classifier, calibration=calibration).to_bytes(), calibration.threshold


def _parse_header(header: dict[str, Any]) -> tuple[str, str, list[str]]:
    kind = header.get("kind", "")
    input = header.get("input", "")
    symbols = header.get("symbols", "")
    estimators = list_estimators()
    is_registered = isinstance(kind, str) and kind in estimators and input in estimators[kind].inputs
    validate_condition(is_registered and get_capabilities(kind, input).is_trainable, "its kind or input is unknown")
    validate_condition(storage.is_text_list(symbols), "its symbols are not text")
    return kind, input, symbols
