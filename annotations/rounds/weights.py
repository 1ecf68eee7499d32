"""Inclusion probabilities, and the inverse-probability weights that correct metrics for oversampling."""

from statistics import mode

from django.db.models import Count, Max, Q, QuerySet

from annotations.labels.models import Label, LabelSource
from annotations.phenotypes.models import Phenotype
from annotations.rounds.models import InclusionProbability, Round, RoundItem, RoundPurpose, SelectionMethod
from annotations.rounds.sampling import ChartSample
from chartreview.lib.db.bulk import insert_rows
from chartreview.notes.models import Chart
from chartreview.studies.models import Study


def store_inclusion_probabilities(round: Round, sample: ChartSample) -> None:
    """Store every chart's probability of inclusion in `round`, since a later round may sample the other charts."""
    probabilities = {}
    charts = Chart.objects.filter(study=round.study).order_by("pk")
    for chart_id, last_note_id in charts.values_list("pk", "last_note_id"):
        is_published = bool(last_note_id)
        stratum = sample.strata.get(chart_id)
        probabilities[chart_id] = sample.inclusion_probabilities.get(stratum, 0) if is_published else 0
    round.default_inclusion_probability = mode(probabilities.values())
    round.last_chart_id = max(probabilities)
    round.save(update_fields=["default_inclusion_probability", "last_chart_id"])
    rows = (
        (round.pk, chart_id, probability)
        for chart_id, probability in probabilities.items()
        if probability != round.default_inclusion_probability
    )
    insert_rows(InclusionProbability, ["round_id", "chart_id", "probability"], rows)


def compute_sampling_weights(study: Study, phenotype: Phenotype | None = None) -> dict[int, float]:
    """Return sampling weights by chart id. A chart that is missing from the result has weight 1.

    A picked chart represents no other chart, so its weight is 0. The sampled charts get weights only if some main
    round oversampled. A chart with an imported label, for `phenotype` if that is given, was not sampled here.
    """
    rounds = study.rounds.filter(purpose=RoundPurpose.MAIN)
    labels = Label.objects.filter(Q(phenotype=phenotype) if phenotype else Q(phenotype__study=study))
    imported_chart_ids = labels.filter(source=LabelSource.IMPORT).values("chart")
    items = RoundItem.objects.filter(round__in=rounds, follow_up=False).exclude(chart__in=imported_chart_ids)

    # Listing these rounds first keeps the query from scanning the items of a large random round.
    picking_rounds = list(rounds.exclude(selection=SelectionMethod.RANDOM))
    picked_items = items.filter(round__in=picking_rounds, picked=True, questions__isnull=False)
    weights = dict.fromkeys(picked_items.values_list("chart", flat=True), 0.0)

    if rounds.filter(Q(enrichment__isnull=False) | Q(selection=SelectionMethod.STRATIFIED)).exists():
        weights |= _compute_inverse_probabilities(rounds, items.filter(picked=False, remaining=0))
    return weights


def _compute_inverse_probabilities(rounds: QuerySet[Round], rated_items: QuerySet[RoundItem]) -> dict[int, float]:
    """Return 1 / P(sampled and rated in any of `rounds`) for the chart of each of `rated_items`.

    That probability is 1 - prod(1 - p * f) over the rounds, where p is the chart's inclusion probability and f is
    the fraction of the round that was rated. Raters get charts in random order, so f is the same for every chart.
    """
    finished_items = RoundItem.objects.filter(round__in=rounds, follow_up=False, picked=False, remaining=0)
    rated_fraction = Count("pk") * 1.0 / Max("round__size")
    rated_fractions = dict(finished_items.values_list("round").annotate(fraction=rated_fraction))
    chart_ids = rated_items.values_list("chart", flat=True)
    exclusion_probabilities = dict.fromkeys(chart_ids, 1.0)
    for round in rounds.filter(pk__in=rated_fractions):
        stored_rows = InclusionProbability.objects.filter(round=round, chart__in=chart_ids)
        inclusion_probabilities = dict(stored_rows.values_list("chart", "probability"))
        for chart_id in exclusion_probabilities:
            if chart_id <= round.last_chart_id:
                probability = inclusion_probabilities.get(chart_id, round.default_inclusion_probability)
                exclusion_probabilities[chart_id] *= 1 - probability * rated_fractions[round.pk]
    return {chart_id: 1 / (1 - probability) for chart_id, probability in exclusion_probabilities.items()}
