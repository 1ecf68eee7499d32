"""The tables of prevalence estimates and of the strata from which they are computed."""

from collections.abc import Iterator

from chartreview.studies.access import Actor
from phenotyping.exports.queries import RowIterator
from phenotyping.prevalence.queries import are_results_withheld, get_surveys
from phenotyping.prevalence.results import SurveyResults

ESTIMATE_COLUMNS = (
    "round",
    "phenotype",
    "model_version",
    "unit",
    "measure",
    "value",
    "low",
    "high",
    "total",
    "flagged",
    "complete",
)
STRATUM_COLUMNS = (
    "round",
    "phenotype",
    "stratum",
    "flagged",
    "lowest_score",
    "highest_score",
    "pool",
    "drawn",
    "present",
    "absent",
    "unsettled",
    "known_present",
    "known_absent",
    "known_unsettled",
)


def generate_estimate_rows(actor: Actor) -> RowIterator:
    for results in _iterate_visible_results(actor):
        survey = results.survey
        for estimate in results.estimates:
            measures = {"prevalence": estimate.prevalence, "cases": estimate.cases, "missed": estimate.missed}
            for measure_name, measure in measures.items():
                yield (
                    survey.round.name,
                    survey.phenotype.name,
                    survey.model_version,
                    estimate.unit,
                    measure_name,
                    measure["value"],
                    measure["low"],
                    measure["high"],
                    estimate.total,
                    estimate.flagged,
                    results.is_complete,
                )


def generate_stratum_rows(actor: Actor) -> RowIterator:
    for results in _iterate_visible_results(actor):
        for summary in results.strata:
            yield (
                results.survey.round.name,
                results.survey.phenotype.name,
                summary.band.title,
                summary.band.is_flagged,
                summary.lowest_score,
                summary.highest_score,
                summary.stratum.pool_size,
                summary.drawn_count,
                *summary.stratum.sampled,
                *summary.stratum.known,
            )


def _iterate_visible_results(actor: Actor) -> Iterator[SurveyResults]:
    return (SurveyResults(survey) for survey in get_surveys(actor.study) if not are_results_withheld(actor, survey))
