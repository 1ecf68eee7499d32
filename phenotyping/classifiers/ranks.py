"""The rank of a score among a model's predictions, which pages show in place of an unvalidated model's probability."""

from collections.abc import Collection

from django.db.models import Count

from chartreview.studies.access import Actor
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_visible_predictions


def compute_ranks(actor: Actor, model: TrainedModel, scores: Collection[float]) -> dict[float, int]:
    """Return, for each of `scores`, 1 plus the number of charts to which `model` gives a higher score.

    Charts to which `actor` is blinded are not counted, since a gap in the ranks would reveal their scores.
    """
    if not scores:
        return {}
    predictions = get_visible_predictions(actor, [model], many=True)
    higher_count = predictions.filter(probability__gt=max(scores)).count()
    between = predictions.filter(probability__gt=min(scores), probability__lte=max(scores))
    counts_by_score = dict(between.values_list("probability").annotate(Count("chart")))
    ranks = {}
    for score in sorted({*scores, *counts_by_score}, reverse=True):
        ranks[score] = 1 + higher_count
        higher_count += counts_by_score.get(score, 0)
    return {score: ranks[score] for score in scores}
