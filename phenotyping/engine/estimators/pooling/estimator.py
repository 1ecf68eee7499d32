"""The three pooling estimators."""

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from phenotyping.engine.base import Capabilities
from phenotyping.engine.estimators.ngrams.estimator import NgramEstimator
from phenotyping.engine.estimators.pooling.parameters import POOLING_MODES, PoolingParameters
from phenotyping.engine.inputs.names import has_words
from phenotyping.engine.limits import MAX_DIMENSIONS
from phenotyping.engine.setting_specs import DROPOUT, NumberSetting, SettingSpecs

if TYPE_CHECKING:  # This module imports torch.
    from phenotyping.engine.estimators.training_data import TrainingData


class PoolingNetwork(NgramEstimator[PoolingParameters]):
    parameters_class = PoolingParameters
    modes: ClassVar[tuple[str, ...]]  # A subsequence of POOLING_MODES

    @classmethod
    def get_capabilities(cls, input: str) -> Capabilities:
        return replace(super().get_capabilities(input), needs_embeddings=has_words(input))

    @classmethod
    def get_setting_specs(cls, input: str) -> SettingSpecs:
        return {
            "units": NumberSetting(32, 1, MAX_DIMENSIONS, (16, 32, 64, 128)),
            "epochs": NumberSetting(15, 1, 200, (8, 15, 30)),
            "batch_size": NumberSetting(128, 1, 1024, (64, 128, 256)),
            "learning_rate": NumberSetting(0.003, 0.00001, 0.1, (0.001, 0.003, 0.01)),
            "vector_rate": NumberSetting(0.1, 0, 1, (0.01, 0.03, 0.1, 0.3)),
            "dropout": DROPOUT,
        }

    def fit_parameters(self, data: TrainingData) -> PoolingParameters:
        from phenotyping.engine.estimators.pooling.training import PoolingTrainer

        return PoolingTrainer(data, self.modes).fit()


class AveragePoolingNetwork(PoolingNetwork):
    title = "Deep averaging network"
    summary = "Reads the mean of a chart's vectors, in which one word is faint."
    modes = ("mean",)


class MaxPoolingNetwork(PoolingNetwork):
    title = "Max pooling network"
    summary = "Reads the largest value in each dimension of a chart's vectors."
    modes = ("max",)


class AverageMaxPoolingNetwork(PoolingNetwork):
    title = "Averaging and max pooling network"
    summary = "Reads both the mean and the largest values."
    modes = POOLING_MODES
