"""A CNN whose logit has a further term from threshold filters."""

from abc import ABC
from dataclasses import replace
from typing import TYPE_CHECKING, Self

from phenotyping.engine.arrays import BoolArray, FloatArray
from phenotyping.engine.base import FitContext, LearnedThreshold
from phenotyping.engine.estimators.cnn.estimator import CnnEstimator
from phenotyping.engine.estimators.thresholds.bank import ThresholdBank
from phenotyping.engine.estimators.thresholds.storage import STORAGE_KEYS, pack_bank, unpack_bank
from phenotyping.engine.explanation.contributions import Explanation
from phenotyping.engine.inputs.names import has_words
from phenotyping.engine.model_selection.calibration import ModelOutput
from phenotyping.engine.serialization.storage import NamedArrays
from phenotyping.engine.serialization.validation import validate_condition

if TYPE_CHECKING:  # This module imports torch.
    from phenotyping.engine.inputs.chart_batch import ChartBatch


class ThresholdCnnEstimator(CnnEstimator, ABC):
    """Fits the threshold filters first, and the phrase filters to what those leave unexplained.

    Only a model that reads words has threshold filters. Without any, no measurement is extracted when it scores.
    """

    thresholds = ThresholdBank()

    def fit(self, charts: ChartBatch, labels: BoolArray, *, sample_weight: FloatArray, context: FitContext) -> Self:
        from phenotyping.engine.estimators.thresholds.training import fit_thresholds
        from phenotyping.engine.estimators.training_data import build_training_data

        data = build_training_data(self, charts, labels, context)
        if has_words(self.input):
            index = context.corpus.get_measurement_index(charts.documents)
            self.thresholds = fit_thresholds(index, labels, context)
            if self.thresholds:
                data = replace(data, logit_offsets=self.thresholds.compute_logits(index))
        return self._set_parameters(self.fit_parameters(data))

    def decision_function(self, charts: ChartBatch) -> FloatArray:
        return self.explain(charts).output.logits if self.thresholds else super().decision_function(charts)

    def explain(self, charts: ChartBatch) -> Explanation:
        explanation = super().explain(charts)
        return self.thresholds.add_to_explanation(explanation, charts) if self.thresholds else explanation

    def predict_out_of_fold(self, charts: ChartBatch, context: FitContext) -> ModelOutput:
        """Ignore reviewers' corrections of single measurements, so that they cannot bias the metrics."""
        output = super().predict_out_of_fold(charts, context)
        if not self.thresholds:
            return output
        index = context.corpus.get_measurement_index(charts.documents)
        return ThresholdBank(self.thresholds.fold_filters).add_to_output(output, index, charts.fold_weights)

    def list_thresholds(self, fold_weights: FloatArray) -> list[LearnedThreshold]:
        return self.thresholds.list_thresholds(fold_weights)

    def to_arrays(self) -> NamedArrays:
        return {**super().to_arrays(), **pack_bank(self.thresholds)}

    @classmethod
    def from_arrays(cls, input: str, arrays: NamedArrays, symbols: list[str]) -> Self:
        cnn_arrays = {key: array for key, array in arrays.items() if key not in STORAGE_KEYS}
        estimator = super().from_arrays(input, cnn_arrays, symbols)
        estimator.thresholds = unpack_bank(arrays, estimator.fold_count)
        validate_condition(has_words(input) or not estimator.thresholds, "it asks for measurements")
        return estimator
