"""The filters and order of the chart list, which also determine a chart's previous and next chart."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.urls import reverse

from annotations.blinding import get_unblinded_charts
from chartreview.studies.access import Actor
from phenotyping.classifiers.forms import PredictionFilterForm
from phenotyping.classifiers.models import Prediction, TrainedModel
from phenotyping.classifiers.queries import build_flagged_condition, get_active_models, get_visible_predictions

MODEL_FIELDS_UNUSED_BY_LIST = ("settings", "note_scope", "search", "losses", "activated_at", "created_at")


@dataclass
class ChartList:
    actor: Actor
    models: list[TrainedModel]
    """The study's active models."""
    model: TrainedModel | None
    """The model that ranks the charts. Without one, they are in the order of import."""
    form: PredictionFilterForm

    @classmethod
    def from_query(cls, actor: Actor, query: QueryDict) -> ChartList:
        models = list(get_active_models(actor.study).defer(*MODEL_FIELDS_UNUSED_BY_LIST))
        models_by_phenotype = {str(model.phenotype_id): model for model in models}
        model = models_by_phenotype.get(query.get("phenotype", ""))
        return cls(actor, models, model, PredictionFilterForm(query, ranks_only=bool(model and model.ranks_only)))

    @property
    def filters(self) -> dict[str, Any]:
        return self.form.get_applied_filters()

    @property
    def has_ranking_model(self) -> bool:
        return any(model.ranks_only for model in self.models)

    @property
    def is_filtered(self) -> bool:
        return bool(self.filters.keys() - {"order"})

    @property
    def is_ascending(self) -> bool:
        return "order" in self.filters

    @property
    def query_string(self) -> str:
        return urlencode({"phenotype": self.model.phenotype_id, **self.filters}) if self.model else ""

    @property
    def list_url(self) -> str:
        return f"{reverse('charts', args=[self.actor.study.pk])}?{self.query_string}"

    def get_chart_ids(self) -> QuerySet[Any, int]:
        if self.model is None:
            return get_unblinded_charts(self.actor, many=True).order_by("pk").values_list("pk", flat=True)
        return _rank_chart_ids(self._filter_predictions(self.model), ascending=self.is_ascending)

    def get_neighbours(self, chart_id: int) -> tuple[int | None, int | None]:
        """Return the primary keys of the charts before and after `chart_id` in the list."""
        if self.model is None:
            chart_ids = self.get_chart_ids()
            return chart_ids.filter(pk__lt=chart_id).last(), chart_ids.filter(pk__gt=chart_id).first()
        probability = self.model.predictions.filter(chart=chart_id).values_list("probability", flat=True).first()
        if probability is None:
            return None, None
        predictions = self._filter_predictions(self.model)
        # Each compares the pair (probability, chart), in a form that can use the index on those columns.
        above = predictions.filter(Q(probability__gt=probability) | Q(chart__gt=chart_id), probability__gte=probability)
        below = predictions.filter(Q(probability__lt=probability) | Q(chart__lt=chart_id), probability__lte=probability)
        higher_id = _rank_chart_ids(above, ascending=True).first()
        lower_id = _rank_chart_ids(below, ascending=False).first()
        return (lower_id, higher_id) if self.is_ascending else (higher_id, lower_id)

    def _filter_predictions(self, model: TrainedModel) -> QuerySet[Prediction]:
        predictions = get_visible_predictions(self.actor, [model], many=True)
        is_flagged = build_flagged_condition(model.threshold)
        match self.filters.get("show"):
            case "flagged":
                predictions = predictions.filter(is_flagged)
            case "unflagged":
                predictions = predictions.filter(~is_flagged)
        return predictions.filter(probability__range=self.form.get_probability_range())


def _rank_chart_ids(predictions: QuerySet[Prediction], *, ascending: bool) -> QuerySet[Any, int]:
    ordering = ("probability", "chart_id") if ascending else ("-probability", "-chart_id")
    return predictions.order_by(*ordering).values_list("chart", flat=True)
