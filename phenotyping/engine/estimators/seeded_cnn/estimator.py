"""The estimator of the seeded CNN."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from phenotyping.engine.base import Capabilities, FitContext
from phenotyping.engine.estimators.cnn.estimator import get_widths_spec
from phenotyping.engine.estimators.cnn.parameters import CnnParameters
from phenotyping.engine.estimators.thresholds.estimator import ThresholdCnnEstimator
from phenotyping.engine.inputs.names import has_only_concepts, has_words
from phenotyping.engine.model_selection.calibration import ModelOutput
from phenotyping.engine.setting_specs import NumberSetting, SettingSpecs

if TYPE_CHECKING:  # These modules import torch.
    from phenotyping.engine.estimators.training_data import TrainingData
    from phenotyping.engine.inputs.chart_batch import ChartBatch


class SeededCnn(ThresholdCnnEstimator):
    title = "Seeded CNN"
    summary = "Starts from the phrases that mark positive charts, so it learns from few labels."

    @classmethod
    def get_capabilities(cls, input: str) -> Capabilities:
        capabilities = super().get_capabilities(input)
        return replace(capabilities, accepts_hints=has_words(input), detects_assertions=has_words(input))

    @classmethod
    def get_setting_specs(cls, input: str) -> SettingSpecs:
        # G = 10 is about p < 0.002. There are far fewer concepts than phrases, so fewer are significant by chance.
        default_min_g = 4.0 if has_only_concepts(input) else 10.0
        return {
            "widths": get_widths_spec(input),
            "filters": NumberSetting(16, 1, 200, (8, 16, 32)),
            "min_g": NumberSetting(default_min_g, 0.1, 1000, (4.0, 7.0, 10.0, 15.0)),
            "epochs": NumberSetting(24 if has_words(input) else 40, 1, 1000, (20, 40, 80)),
            "learning_rate": NumberSetting(0.008 if has_words(input) else 0.005, 0.0001, 0.1, (0.002, 0.005, 0.01)),
            "l1": NumberSetting(0.001, 0, 1, (0.0003, 0.001, 0.003)),
            "drift_penalty": NumberSetting(1.5, 0, 100, (0.25, 1.5, 5.0)),
        }

    def fit_parameters(self, data: TrainingData) -> CnnParameters:
        from phenotyping.engine.estimators.seeded_cnn.training import fit_seeded_cnn

        return fit_seeded_cnn(data)

    def predict_out_of_fold(self, charts: ChartBatch, context: FitContext) -> ModelOutput:
        """Score a patient with a correction without the corrected phrases, so that it cannot bias the metrics."""
        output = super().predict_out_of_fold(charts, context)
        passages = [*context.hints.rejected, *(context.hints.confirmed if len(self.parameters.counted_phrases) else ())]
        has_correction = np.isin(context.patients, [passage.patient for passage in passages])
        if not has_correction.any():
            return output
        no_phrases = self.parameters.masked_phrases[:0]
        parameters = replace(self.parameters, masked_phrases=no_phrases, counted_phrases=no_phrases)
        unmasked = self.from_parameters(self.input, parameters)
        unmasked.thresholds = self.thresholds
        # A chart whose fold weights are all zero is not searched.
        corrected_charts = charts.with_fold_weights(charts.fold_weights * has_correction[:, None])
        unmasked_output = ThresholdCnnEstimator.predict_out_of_fold(unmasked, corrected_charts, context)
        column_pairs = zip(unmasked_output, output, strict=True)
        return ModelOutput._make(np.where(has_correction, *columns) for columns in column_pairs)
