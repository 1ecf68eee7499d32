"""The query of stored predictions for one page of charts."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from chartreview.lib.db.expressions import ValueList
from phenotyping.classifiers.models import Prediction, TrainedModel


class PredictionSummary(NamedTuple):
    pk: int
    chart_id: int
    model: TrainedModel
    probability: float

    @property
    def is_flagged(self) -> bool:
        return self.model.flags_score(self.probability)


def list_prediction_summaries(models: Sequence[TrainedModel], chart_ids: Collection[int]) -> list[PredictionSummary]:
    """Return the predictions of `models` for a few charts, in the order of `models`."""
    if not models:
        return []
    # The query names no model, or SQLite would read all of that model's predictions.
    rows = Prediction.objects.filter(chart__in=ValueList(chart_ids)).values_list("model", "pk", "chart", "probability")
    rows_by_model = defaultdict(list)
    for model_id, pk, chart_id, probability in rows:
        rows_by_model[model_id].append((pk, chart_id, probability))
    return [
        PredictionSummary(pk, chart_id, model, probability)
        for model in models
        for pk, chart_id, probability in rows_by_model[model.pk]
    ]
