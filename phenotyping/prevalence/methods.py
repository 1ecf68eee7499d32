"""The methods paragraph of a survey, written for inclusion in a paper."""

from collections.abc import Iterator

from django.utils import dateformat, timezone

from chartreview.lib.formatting import format_count, format_count_interval, format_precise_percent
from phenotyping.prevalence.results import PrevalenceEstimate, SurveyResults
from phenotyping.statistics.metrics import unpack_estimate


def describe_survey_methods(results: SurveyResults) -> str:
    sentences = [
        *_describe_design(results),
        *_describe_rating(results),
        *_describe_analysis(results),
        *_describe_estimates(results),
    ]
    return " ".join(sentences)


def explain_undefined_estimate(results: SurveyResults, estimate: PrevalenceEstimate) -> str:
    """Return why `estimate` is undefined, or an empty string if it is defined."""
    if estimate.cases["value"] is not None:
        return ""
    if estimate.unit == "patient" and not results.can_count_patients:
        return "This round was not set to count patients."
    return "There is no estimate until every stratum has a chart with a settled label."


def _describe_design(results: SurveyResults) -> Iterator[str]:
    survey = results.survey
    counts = results.frame_counts
    freeze_date = dateformat.format(timezone.localtime(survey.round.created_at), "j F Y")
    strata = "1 stratum" if len(results.strata) == 1 else f"{len(results.strata)} strata"
    yield (
        f"We estimated the prevalence of {survey.phenotype} among the {format_count(counts.charts, 'chart')} of "
        f"{format_count(counts.patients, 'patient')} that the study held on {freeze_date}."
    )
    yield (
        f"The scores of a model ({survey.model_title}, version {survey.model_version}) and its threshold of "
        f"{survey.threshold:.3g} were frozen on that day, and the charts were divided by score into {strata}."
    )
    yield (
        f"We drew {format_count(counts.drawn_charts, 'chart')} at random without replacement within strata, "
        "by Neyman allocation."
    )
    if known_count := int(results.known.total):
        yield f"Charts that had been labelled or rated before ({known_count:,}) were counted with a weight of one."


def _describe_rating(results: SurveyResults) -> Iterator[str]:
    round = results.survey.round
    raters = format_count(round.ratings_per_chart, "rater")
    overlap = f" ({round.share_rated_twice:.0%} of them by two)" if round.share_rated_twice else ""
    yield (
        f"The drawn charts were read in random order, each by {raters}{overlap}, "
        "blind to the score, the stratum and other ratings. Disagreements and doubts went to a senior."
    )
    if results.unreached_count:
        yield f"The last {results.unreached_count:,} in that order had not been rated, and were left out."
    caveat_counts = {
        "were imported": results.caveats.imported,
        "involved someone who had seen other answers or model output": results.caveats.assisted,
        "rest on notes that were added after the freeze": results.caveats.with_later_notes,
    }
    if clauses := [f"{count:,} {caveat}" for caveat, count in caveat_counts.items() if count]:
        yield f"Of the labels used, {' and '.join(clauses)}."


def _describe_analysis(results: SurveyResults) -> Iterator[str]:
    yield "Each sampled chart was weighted by the inverse of its stratum’s sampling fraction."
    yield (
        "The 95% intervals come from a beta approximation to the sum of the strata’s beta-binomial distributions of "
        "unsampled cases, with one further case (upper limit) or non-case (lower limit) in the stratum where it "
        "weighs most."
    )
    if results.unsettled_count:
        yield (
            f"Charts with no settled answer ({results.unsettled_count:,}) were imputed at their stratum’s rate, and "
            "taken as all absent for the lower limit and all present for the upper."
        )
    if results.survey.by_patient and not results.has_one_chart_per_patient:
        yield (
            "A patient had the condition if any of their charts did, and was counted once, at the first such chart "
            "in an order fixed before the draw. To establish this, raters read "
            f"{format_count(results.supplementary_count, 'further chart')}: those of patients with a case, and decoys "
            "that were mixed in where they could have stood out."
        )


def _describe_estimates(results: SurveyResults) -> Iterator[str]:
    estimates = [estimate for estimate in results.distinct_estimates if estimate.cases["value"] is not None]
    for estimate in estimates:
        value, low, high = map(format_precise_percent, unpack_estimate(estimate.prevalence))
        yield f"The prevalence by {estimate.unit} was {value} (95% CI {low} to {high})."
        yield (
            f"The model flagged {format_precise_percent(estimate.flagged_fraction)} of {estimate.unit}s, "
            f"and missed an estimated {format_count_interval(estimate.missed)} with the condition."
        )
    if estimates and not results.is_complete:
        yield "These figures are interim."
