"""The rule baseline: conditions on structured data, such as billing codes and medications."""

from collections.abc import Container
from copy import copy
from typing import TYPE_CHECKING, Self

import numpy as np

from phenotyping.engine.arrays import FloatArray
from phenotyping.engine.base import Capabilities, Estimator
from phenotyping.engine.documents import Resources
from phenotyping.engine.errors import EngineError

if TYPE_CHECKING:  # This module imports torch.
    from phenotyping.engine.inputs.chart_batch import ChartBatch, SymbolEncoder


class RuleBaseline(Estimator):
    """Gives probability 1 to the charts that meet `settings["conditions"]`, and 0 to the rest."""

    title = "Rule"
    summary = "Flags the charts whose structured data meets the phenotype's rule."

    _matching_ids: Container[int]

    @classmethod
    def get_capabilities(cls, input: str) -> Capabilities:
        return Capabilities(is_trainable=False, reads_notes=False)

    def prepare(self, resources: Resources, encoder: SymbolEncoder) -> Self:
        if resources.find_matching_charts is None:
            raise EngineError("A rule needs the study's structured data, and there is none.")
        prepared = copy(self)
        prepared._matching_ids = resources.find_matching_charts(self.settings["conditions"])
        return prepared

    def decision_function(self, charts: ChartBatch) -> FloatArray:
        if charts.chart_ids is None:
            raise EngineError("A rule cannot score text that is not a chart of the study.")
        return np.where([chart_id in self._matching_ids for chart_id in charts.chart_ids], np.inf, -np.inf)
