"""The base class of the estimators that read a chart as a sequence of symbol ids."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Protocol, Self

import numpy as np

from phenotyping.engine.arrays import BoolArray, Float32Array, FloatArray
from phenotyping.engine.base import Capabilities, Estimator, FitContext, SharingPolicy
from phenotyping.engine.documents import Resources
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.explanation.contributions import Explanation
from phenotyping.engine.explanation.spans import Spans
from phenotyping.engine.limits import MAX_FOLDS
from phenotyping.engine.model_selection.calibration import ModelOutput
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID
from phenotyping.engine.serialization.storage import NamedArrays
from phenotyping.engine.serialization.validation import validate_array, validate_condition

if TYPE_CHECKING:  # These modules import torch.
    from phenotyping.engine.estimators.training_data import TrainingData
    from phenotyping.engine.inputs.chart_batch import ChartBatch, SymbolEncoder
    from phenotyping.engine.preprocessing.batch import SymbolBatch

# On these inputs the symbols are concept ids or single characters, which cannot name a patient.
SHAREABLE_INPUTS = ("chars", "concepts", "dictionary")


@dataclass(frozen=True)
class Parameters:
    """The fitted weights of all folds, as NumPy arrays."""

    # The safetensors key of each array. The keys never change, whatever the fields are called.
    STORAGE_KEYS: ClassVar[dict[str, str]] = {"intercepts": "intercepts"}
    # These fields have defaults. Models of earlier releases lack their keys, and so do models in which they are empty.
    OPTIONAL_STORAGE_KEYS: ClassVar[dict[str, str]] = {}

    symbols: list[str]  # In the order of their ids
    intercepts: Float32Array  # [folds]

    @property
    def fold_count(self) -> int:
        return len(self.intercepts)

    @property
    def id_count(self) -> int:
        return FIRST_SYMBOL_ID + len(self.symbols)

    def validate(self) -> None:
        """Raise `EngineError` unless the arrays are safe to score with."""
        validate_array(self.intercepts, "intercepts", np.float32, (range(1, MAX_FOLDS + 1),))
        validate_condition(len(set(self.symbols)) == len(self.symbols), "it lists a symbol twice")


class SymbolPrediction(Protocol):
    """The counterpart of `Explanation` whose spans are positions in a `SymbolBatch`, computed on demand."""

    output: ModelOutput

    def get_contributions(self) -> Spans: ...

    def get_non_affirmed(self) -> Spans: ...

    def find_echoes(self, is_displayed: BoolArray) -> Spans: ...


# Takes a batch, and each fold's weight for each of its charts.
type Predictor = Callable[[SymbolBatch, FloatArray], SymbolPrediction]


class SymbolEstimator[P: Parameters](Estimator, ABC):
    """An estimator of all folds at once, which lets the folds share one symbol table and one pass over each chart."""

    inputs: ClassVar[tuple[str, ...]] = ("words", "concepts", "dictionary", "words+concepts")

    parameters_class: type[P]
    parameters: P
    _encoder: SymbolEncoder
    _predictor: Predictor

    @abstractmethod
    def fit_parameters(self, data: TrainingData) -> P: ...

    @abstractmethod
    def build_predictor(self, shared_vectors: WordVectors | None) -> Predictor:
        """Return the forward pass for batches with the ids of this model's own symbol table."""

    @classmethod
    def get_capabilities(cls, input: str) -> Capabilities:
        sharing = SharingPolicy.FREE if input in SHAREABLE_INPUTS else SharingPolicy.NEVER
        return Capabilities(handles_folds=True, has_attributions=True, sharing=sharing)

    @classmethod
    def from_parameters(cls, input: str, parameters: P) -> Self:
        return cls(input, settings={})._set_parameters(parameters)

    def fit(self, charts: ChartBatch, labels: BoolArray, *, sample_weight: FloatArray, context: FitContext) -> Self:
        from phenotyping.engine.estimators.training_data import build_training_data

        return self._set_parameters(self.fit_parameters(build_training_data(self, charts, labels, context)))

    def prepare(self, resources: Resources, encoder: SymbolEncoder) -> Self:
        predictor = self.build_predictor(encoder.encoding.shared_vectors)
        prepared = copy(self)
        prepared._encoder = encoder
        prepared._predictor = encoder.adapt_predictor(predictor, self.symbols)
        return prepared

    def decision_function(self, charts: ChartBatch) -> FloatArray:
        return self._predictor(charts.encode(self._encoder).batch, charts.fold_weights).output.logits

    def explain(self, charts: ChartBatch) -> Explanation:
        encoded = charts.encode(self._encoder)
        prediction = self._predictor(encoded.batch, charts.fold_weights)
        return Explanation(
            output=prediction.output,
            contributions=encoded.to_token_spans(prediction.get_contributions()),
            non_affirmed=encoded.to_token_spans(prediction.get_non_affirmed()),
            find_echoes=lambda is_displayed: encoded.to_token_spans(prediction.find_echoes(is_displayed)),
        )

    def predict_out_of_fold(self, charts: ChartBatch, context: FitContext) -> ModelOutput:
        """Use the ids that the corpus cached during `fit`, so that no chart is tokenised again."""
        predictor = self.prepare(context.resources, context.corpus.encoder)._predictor
        outputs = [
            predictor(batch, charts.fold_weights[start : start + batch.chart_count]).output
            for start, batch in context.corpus.encode(charts.documents).batches
        ]
        return ModelOutput._make(map(np.concatenate, zip(*outputs, strict=True)))

    def to_arrays(self) -> NamedArrays:
        parameters = self.parameters
        arrays = {key: getattr(parameters, field) for field, key in parameters.STORAGE_KEYS.items()}
        optional_arrays = {key: getattr(parameters, field) for field, key in parameters.OPTIONAL_STORAGE_KEYS.items()}
        return arrays | {key: array for key, array in optional_arrays.items() if array.size}

    @classmethod
    def from_arrays(cls, input: str, arrays: NamedArrays, symbols: list[str]) -> Self:
        estimator = cls(input, settings={})
        optional_keys = estimator.parameters_class.OPTIONAL_STORAGE_KEYS
        storage_keys = estimator.parameters_class.STORAGE_KEYS | {
            field: key for field, key in optional_keys.items() if key in arrays
        }
        validate_condition(arrays.keys() == set(storage_keys.values()), "it has wrong parts")
        parameters = estimator.parameters_class(symbols, **{field: arrays[key] for field, key in storage_keys.items()})
        parameters.validate()
        return estimator._set_parameters(parameters)

    def _set_parameters(self, parameters: P) -> Self:
        self.parameters = parameters
        self.symbols = parameters.symbols
        self.fold_count = parameters.fold_count
        return self
