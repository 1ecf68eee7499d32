"""The estimator of the published CNN."""

from typing import TYPE_CHECKING

from phenotyping.engine.estimators.cnn.estimator import CnnEstimator, get_widths_spec
from phenotyping.engine.estimators.cnn.parameters import CnnParameters
from phenotyping.engine.inputs.names import has_only_concepts
from phenotyping.engine.limits import MAX_FILTERS
from phenotyping.engine.setting_specs import DROPOUT, NumberSetting, SettingSpecs

if TYPE_CHECKING:  # This module imports torch.
    from phenotyping.engine.estimators.training_data import TrainingData


class PaperCnn(CnnEstimator):
    title = "Published CNN"
    summary = "Starts from random filters, as Gehrmann et al. (2018) did, so it needs more labels."

    @classmethod
    def get_setting_specs(cls, input: str) -> SettingSpecs:
        if has_only_concepts(input):  # As in Sharma et al. (2020)
            filters = NumberSetting(1024, 1, MAX_FILTERS, (256, 512, 1024))
        else:
            filters = NumberSetting(100, 1, MAX_FILTERS, (50, 100, 200))
        return {
            "widths": get_widths_spec(input),
            "filters": filters,
            "epochs": NumberSetting(20, 1, 200, (10, 20, 30)),
            "batch_size": NumberSetting(32, 1, 512, (16, 32, 64)),
            "dropout": DROPOUT,
            "max_norm": NumberSetting(3.0, 0.1, 100, (1.0, 3.0, 10.0)),
        }

    def fit_parameters(self, data: TrainingData) -> CnnParameters:
        from phenotyping.engine.estimators.paper_cnn.training import fit_paper_cnn

        return fit_paper_cnn(data)
