"""The tables of the active models' predictions and highlights."""

from itertools import chain

from chartreview.studies.access import Actor
from phenotyping.classifiers.models import Prediction
from phenotyping.classifiers.queries import get_active_models, get_note_ids_by_chart
from phenotyping.engine.api import unpack_highlights
from phenotyping.exports.queries import RowIterator, iterate_unblinded_row_batches

PREDICTION_COLUMNS = (
    "chart_id",
    "phenotype",
    "probability",
    "positive",
    "split",
    "model_version",
    "validated",
    "outdated",
)
HIGHLIGHT_COLUMNS = ("chart_id", "note_id", "phenotype", "start", "end", "weight")
WEIGHT_DECIMALS = 6


def generate_prediction_rows(actor: Actor) -> RowIterator:
    models = {model.pk: model for model in get_active_models(actor.study)}
    # Computed once for each model, and not for each row.
    status_cells = {pk: (model.version, not model.needs_validation, model.is_outdated) for pk, model in models.items()}
    fields = ("model", "chart__external_id", "probability", "chart__patient__split")
    batches = iterate_unblinded_row_batches(actor, Prediction.objects.filter(model__in=models), *fields)
    for _, model_pk, chart_id, probability, split in chain.from_iterable(batches):
        model = models[model_pk]
        is_flagged = model.flags_score(probability)
        yield chart_id, model.phenotype.name, probability, is_flagged, split, *status_cells[model_pk]


def generate_highlight_rows(actor: Actor) -> RowIterator:
    """Yield each phrase that contributes to a prediction. Echoes, which only repeat such a phrase, are omitted."""
    phenotype_names = {model.pk: model.phenotype.name for model in get_active_models(actor.study)}
    predictions = Prediction.objects.filter(model__in=phenotype_names)
    for rows in iterate_unblinded_row_batches(actor, predictions, "model", "chart__external_id", "highlights"):
        note_ids_by_chart = get_note_ids_by_chart({row[0] for row in rows})
        for chart_pk, model_pk, chart_id, packed_highlights in rows:
            for note_index, start, end, weight, is_echo in unpack_highlights(packed_highlights):
                if not is_echo:
                    _, note_id = note_ids_by_chart[chart_pk][note_index]
                    yield chart_id, note_id, phenotype_names[model_pk], start, end, round(weight, WEIGHT_DECIMALS)
