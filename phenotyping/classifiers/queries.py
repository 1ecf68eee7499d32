"""Queries of trained models and predictions that several features share."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.expressions import Combinable
from django.shortcuts import get_object_or_404

from annotations.blinding import build_unblinded_filter, is_blinded
from annotations.phenotypes.models import Phenotype
from chartreview.lib.db.expressions import ValueList
from chartreview.lib.exceptions import UserError
from chartreview.notes.models import Chart, Note
from chartreview.notes.queries import get_published_charts
from chartreview.studies.access import Actor
from chartreview.studies.models import Study
from phenotyping.classifiers.models import Prediction, TrainedModel


class NoteIds(NamedTuple):
    pk: int
    external_id: str


def get_ready_models(study: Study) -> QuerySet[TrainedModel]:
    """Return the models of `study` whose job has finished."""
    models = TrainedModel.objects.filter(phenotype__study=study, ready=True)
    return models.select_related("phenotype__definition", "phenotype__study", "definition")


def get_active_models(study: Study) -> QuerySet[TrainedModel]:
    """Return the active model of each phenotype that is not retired, in the order of the phenotypes."""
    return get_ready_models(study).filter(active=True, phenotype__retired=False).order_by("phenotype__position")


def get_flagging_models(study: Study) -> QuerySet[TrainedModel]:
    """Return the active models that can decide that a chart is present, which excludes those that only rank."""
    return get_active_models(study).filter(ranks_only=False)


def require_active_model(phenotype: Phenotype) -> TrainedModel:
    """Return the active model of `phenotype`. Raise UserError if it has none."""
    model = get_active_models(phenotype.study).filter(phenotype=phenotype).first()
    if model is None:
        raise UserError(f"{phenotype} has no active model.")
    return model


def get_model_or_404(actor: Actor, model_id: int) -> TrainedModel:
    return get_object_or_404(get_ready_models(actor.study), pk=model_id)


def build_flagged_condition(threshold: float | Combinable, *, prefix: str = "") -> Q:
    """Return `reaches_threshold` as a filter on predictions. `prefix` is a join path, such as "predictions__"."""
    return Q(**{f"{prefix}probability__gte": threshold})


def get_visible_predictions(
    actor: Actor, models: Iterable[TrainedModel], *, many: bool = False
) -> QuerySet[Prediction]:
    """Return the predictions of `models` for the charts that `actor` is not blinded to.

    With `many=True`, one extra query checks whether the per-chart blinding filter can be omitted.
    """
    study_models = [model for model in models if model.phenotype.study_id == actor.study.pk]
    predictions = Prediction.objects.filter(model__in=study_models)
    if many and not is_blinded(actor):
        return predictions
    return predictions.filter(build_unblinded_filter(actor))


def get_unscored_charts(study: Study, model: TrainedModel, *, only_labelled: bool = False) -> QuerySet[Chart]:
    """Return the charts that `model` has never scored, or that have gained a note since it did."""
    current_predictions = model.predictions.filter(chart=OuterRef("pk"), last_note_id=OuterRef("last_note_id"))
    charts = get_published_charts(study).filter(~Exists(current_predictions))
    if only_labelled:
        return charts.filter(pk__in=model.phenotype.labels.values("chart"))
    return charts


def get_note_ids_by_chart(chart_ids: Collection[int]) -> dict[int, list[NoteIds]]:
    """Return each chart's notes in the order that `Highlight.note` indexes."""
    notes = Note.objects.filter(chart__in=ValueList(chart_ids)).order_by("pk")
    note_ids = defaultdict(list)
    for chart_id, note_id, external_id in notes.values_list("chart", "pk", "external_id"):
        note_ids[chart_id].append(NoteIds(note_id, external_id))
    return note_ids


def get_external_ids_by_chart(chart_ids: Collection[int]) -> dict[int, tuple[str, str]]:
    """Return the external id of each chart and of its patient."""
    rows = Chart.objects.filter(pk__in=ValueList(chart_ids)).values_list("pk", "external_id", "patient__external_id")
    return {pk: (chart_external_id, patient_external_id) for pk, chart_external_id, patient_external_id in rows}
