"""The analysis dataset, which has one row for each chart, and its codebook."""

from collections.abc import Collection

from django.db.models import F

from annotations.blinding import record_reveal
from annotations.labels.queries import get_settled_labels
from annotations.rounds.weights import compute_sampling_weights
from chartreview.lib.db.expressions import ValueList
from chartreview.notes.models import Chart, Note
from chartreview.records.queries import get_encounters_by_chart
from chartreview.studies.access import Actor
from chartreview.studies.audit.recorder import record_chart_listing
from chartreview.studies.models import Study
from phenotyping.classifiers.models import Prediction
from phenotyping.exports.queries import RowIterator, iterate_unblinded_chart_batches
from phenotyping.exports.tables.variables import DatasetChart, NoteMetadata, build_variables

CODEBOOK_COLUMNS = ("variable", "type", "values", "description")


def generate_codebook_rows(actor: Actor) -> RowIterator:
    variables = build_variables(actor.study)
    return ((name, variable.type, variable.values, variable.description) for name, variable in variables.items())


def generate_dataset_rows(actor: Actor) -> RowIterator:
    """Yield the header, and then a row for each chart to which `actor` is not blinded."""
    variables = build_variables(actor.study)
    weights = compute_sampling_weights(actor.study)
    yield list(variables)
    for chart_pks in iterate_unblinded_chart_batches(actor):
        charts = _load_charts(actor.study, chart_pks, weights)
        record_reveal(actor, "export", [chart.pk for chart in charts if chart.has_results])
        record_chart_listing(actor, [chart.pk for chart in charts if not chart.has_results])
        for chart in charts:
            yield [variable.get_value(chart) for variable in variables.values()]


def _load_charts(study: Study, chart_pks: list[int], weights: dict[int, float]) -> Collection[DatasetChart]:
    """Load the charts from tuples, since building model instances would take most of the export's time."""
    queryset = Chart.objects.filter(pk__in=ValueList(chart_pks)).order_by("pk")
    encounters = get_encounters_by_chart(study, queryset)
    rows = queryset.values_list("pk", "external_id", "patient__external_id", "patient__split")
    charts = {
        pk: DatasetChart(pk, external_id, patient_external_id, split, encounters.get(pk, []), weights.get(pk))
        for pk, external_id, patient_external_id, split in rows
    }

    notes = Note.objects.filter(chart__in=ValueList(chart_pks), pk__lte=F("chart__last_note_id")).order_by("pk")
    notes = notes.annotate(utc_offset=F("offset__minutes"))
    for chart_pk, *metadata in notes.values_list("chart", *NoteMetadata._fields):
        charts[chart_pk].notes.append(NoteMetadata(*metadata))

    labels = get_settled_labels(study).filter(chart__in=ValueList(chart_pks))
    for chart_pk, phenotype_pk, positive, source in labels.values_list("chart", "phenotype", "positive", "source"):
        charts[chart_pk].label_by_phenotype[phenotype_pk] = positive
        charts[chart_pk].source_by_phenotype[phenotype_pk] = source

    predictions = Prediction.objects.filter(chart__in=ValueList(chart_pks), model__active=True, model__ranks_only=False)
    for chart_pk, model_pk, probability in predictions.values_list("chart", "model", "probability"):
        charts[chart_pk].probability_by_model[model_pk] = probability
    return charts.values()
