"""The table of the active models' test-set metrics."""

from chartreview.studies.access import Actor
from phenotyping.classifiers.queries import get_flagging_models
from phenotyping.evaluation.actions import evaluate_on_test_set
from phenotyping.exports.queries import RowIterator
from phenotyping.statistics.metrics import estimate_metrics
from phenotyping.statistics.sample import ScoredSample

METRIC_COLUMNS = (
    "phenotype",
    "model",
    "metric",
    "value",
    "low",
    "high",
    "n",
    "positives",
    "model_version",
    "weighted",
    "too_few",
    "threshold",
    "outdated",
)


def generate_metric_rows(actor: Actor) -> RowIterator:
    """Yield a row for each active model and metric. This records a test-set evaluation of each with test labels."""
    for model in get_flagging_models(actor.study):
        evaluation = evaluate_on_test_set(actor=actor, model=model)
        sample = evaluation.load_sample() if evaluation else ScoredSample.from_rows([])
        for metric_name, estimate in estimate_metrics(sample, model.threshold).items():
            yield (
                model.phenotype.name,
                model.kind,
                metric_name,
                estimate["value"],
                estimate["low"],
                estimate["high"],
                len(sample),
                sample.positive_count,
                model.version,
                sample.is_weighted,
                not sample.has_enough_cases,
                model.threshold,
                model.is_outdated,
            )
