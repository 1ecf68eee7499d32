"""The base class of the two CNN estimators."""

from dataclasses import replace
from typing import TYPE_CHECKING, Self

from phenotyping.engine.base import Capabilities
from phenotyping.engine.embeddings.word_vectors import WordVectors
from phenotyping.engine.errors import EngineError
from phenotyping.engine.estimators.cnn.parameters import CnnParameters
from phenotyping.engine.estimators.symbol_estimator import Predictor, SymbolEstimator
from phenotyping.engine.explanation.contributions import Explanation
from phenotyping.engine.inputs.names import has_only_concepts, has_words
from phenotyping.engine.limits import MAX_FILTER_WIDTH
from phenotyping.engine.preprocessing.symbols import FIRST_SYMBOL_ID
from phenotyping.engine.serialization.storage import NamedArrays
from phenotyping.engine.serialization.validation import validate_condition
from phenotyping.engine.setting_specs import WidthsSetting

if TYPE_CHECKING:  # This module imports torch.
    from phenotyping.engine.inputs.chart_batch import ChartBatch

MAX_SHARED_TAPS = 25_000  # Several times the published CNN's. A small bundle could otherwise take hours to score with.


class CnnEstimator(SymbolEstimator[CnnParameters]):
    inputs = ("words", "chars", "concepts", "dictionary", "words+concepts")
    parameters_class = CnnParameters

    @classmethod
    def get_capabilities(cls, input: str) -> Capabilities:
        return replace(
            super().get_capabilities(input),
            needs_embeddings=has_words(input),
            references_embeddings=has_words(input),
            has_gradients=True,
        )

    def build_predictor(self, shared_vectors: WordVectors | None) -> Predictor:
        from phenotyping.engine.estimators.cnn.inference import CnnPredictor

        return CnnPredictor.from_parameters(self.parameters, shared_vectors).predict

    def explain(self, charts: ChartBatch) -> Explanation:
        words = self._encoder.symbol_table.symbols
        function_words = {words[word_id - FIRST_SYMBOL_ID] for word_id in self.parameters.function_word_ids.tolist()}
        topic_words = {words[word_id - FIRST_SYMBOL_ID] for word_id in self.parameters.topic_word_ids.tolist()}
        return super().explain(charts)._replace(function_words=function_words, topic_words=topic_words)

    @classmethod
    def from_arrays(cls, input: str, arrays: NamedArrays, symbols: list[str]) -> Self:
        estimator = super().from_arrays(input, arrays, symbols)
        parameters = estimator.parameters
        capabilities = cls.get_capabilities(input)
        if not capabilities.references_embeddings:
            validate_condition(int(parameters.shared_word_count) == 0, "it asks for word vectors")
        if not capabilities.detects_assertions:
            context_arrays = (
                parameters.masked_phrases,
                parameters.counted_phrases,
                parameters.gate_anchors,
                parameters.gate_overrides,
            )
            validate_condition(not (parameters.statuses.any() or any(map(len, context_arrays))), "it asks for context")
        return estimator

    def validate_for_sharing(self) -> None:
        if len(self.parameters.taps) > MAX_SHARED_TAPS:
            raise EngineError("This CNN is too large to be shared. Train it with fewer filters, widths or folds.")


def get_widths_spec(input: str) -> WidthsSetting:
    if has_only_concepts(input):  # The order of concepts carries little information.
        return WidthsSetting([1], 1)
    if input == "chars":
        return WidthsSetting([5, 7], MAX_FILTER_WIDTH, ([7], [4, 7], [5, 7], [3, 5, 7], [4, 5, 6, 7]))
    return WidthsSetting([1, 2, 3], MAX_FILTER_WIDTH, ([1], [1, 2], [1, 2, 3], [1, 2, 3, 4], [1, 2, 3, 4, 5]))
