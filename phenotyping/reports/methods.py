"""The methods paragraph of the study report, written for inclusion in a paper."""

from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version

from django.db.models import Count
from django.utils.text import get_text_list

from annotations.rating.models import Submission
from annotations.rounds.models import Round, RoundPurpose, SelectionMethod
from chartreview.lib.formatting import format_count, format_percent
from chartreview.notes.models import Split
from chartreview.records.criteria import group_alternatives
from chartreview.studies.models import Study
from phenotyping.classifiers.models import TrainedModel
from phenotyping.reports.study_report import StudyReport
from phenotyping.statistics.sample import RESAMPLE_COUNT

PROTOCOL_SENTENCES = {
    "cv": "Calibration and thresholds came from cross-validation by patient within the training set.",
    "70/10/20": "Calibration and thresholds came from a validation set of an eighth of the training set.",
    "60/20/20": "Calibration and thresholds came from a quarter of the training set, before a refit on all of it.",
}


def describe_study_methods(report: StudyReport) -> str:
    sentences = [_describe_data(report), *_describe_rounds(report.study), *_describe_labels(report)]
    if report.models:
        sentences += [*_describe_models(report), *_describe_thresholds(report.models), *_describe_metrics(report)]
    sentences += [*_describe_evaluations(report), *_describe_retired_phenotypes(report)]
    return " ".join(sentences)


def _describe_data(report: StudyReport) -> str:
    flow = report.chart_flow
    return (
        f"We studied {format_count(flow.notes, 'note')} of {format_count(flow.patients, 'patient')}, "
        f"as {format_count(flow.charts, 'chart')} of one {report.study.unit} each, "
        f"with ChartReview {version('chartreview')}."
    )


def _describe_rounds(study: Study) -> Iterator[str]:
    for number, round in enumerate(study.rounds.filter(purpose=RoundPurpose.MAIN).order_by("pk"), 1):
        ratings = format_count(round.ratings_per_chart, "rating")
        overlap = f" ({format_percent(round.share_rated_twice)} of them two)" if round.share_rated_twice else ""
        yield f"Round {number} drew {_describe_sample(round)}, to get {ratings} each{overlap}."
        if rater_count := round.submissions.values("rater").distinct().count():
            assistance = "saw model output on training charts" if round.assisted else "were shown no model output"
            yield f"Its {format_count(rater_count, 'rater')} did not see each other's answers, and {assistance}."


def _describe_sample(round: Round) -> str:
    items = round.items.filter(follow_up=False)
    picked_count = items.filter(picked=True).count()
    sample = f"a random sample of {format_count(items.filter(picked=False).count(), 'chart')}"
    if round.selection == SelectionMethod.ACTIVE:
        return f"{sample}, which held all of its test charts, and picked {picked_count:,} more by active learning"
    if round.selection == SelectionMethod.STRATIFIED:
        supplement = f", and {picked_count:,} more to count patients" if picked_count else ""
        return f"{sample}, stratified by a frozen model's score{supplement}"
    if round.enrichment:
        alternatives = group_alternatives(round.enrichment["conditions"])
        rule = "; or ".join(" and ".join(map(str, conditions)) for conditions in alternatives)
        matching = " with controls matched by sex and age" if round.enrichment["matched"] else ""
        return f"{sample}, enriched for patients who met a rule ({rule}){matching}"
    return sample


def _describe_labels(report: StudyReport) -> Iterator[str]:
    if assisted_count := Submission.objects.filter(chart__study=report.study, is_counted=True, assisted=True).count():
        yield f"{assisted_count:,} submissions were made after seeing other ratings, a label or model output."
    if assisted_test_count := report.labels.filter(assisted=True, chart__patient__split=Split.TEST).count():
        yield f"A senior who had seen model output decided {format_count(assisted_test_count, 'test label')}."
    if source_counts := report.labels.values_list("source").annotate(count=Count("pk")).order_by("-count"):
        sources = ", ".join(f"{source} ({count:,})" for source, count in source_counts)
        yield f"Labels came from {sources}."


def _describe_models(report: StudyReport) -> Iterator[str]:
    flow = report.chart_flow
    yield (
        f"Patients were split into a training set ({flow.training_charts:,} labelled charts) "
        f"and a test set ({flow.test_charts:,})."
    )
    title_counts = Counter(model.title for model in report.models)
    uses = "; ".join(f"{title} for {format_count(count, 'phenotype')}" for title, count in title_counts.items())
    yield f"The models were: {uses}."

    local_models = [model for model in report.models if model.is_trained_locally]
    yield from sorted({PROTOCOL_SENTENCES[model.settings["protocol"]] for model in local_models})
    yield from _describe_duplicates(local_models)
    if any(model.vectors_id for model in local_models):
        yield "Word vectors were learned with word2vec from all notes, without their labels."
    if max_trial_count := max((len(model.search) for model in local_models), default=0):
        yield f"Settings were chosen by a random search of up to {max_trial_count} trials on training labels."


def _describe_duplicates(models: list[TrainedModel]) -> Iterator[str]:
    if max_excluded_count := max((model.duplicates for model in models), default=0):
        yield (
            "Training charts that duplicated a test chart or a chart of another fold, exactly or nearly, "
            f"were left out (up to {max_excluded_count:,} for a phenotype)."
        )
    if max_grouped_count := max((model.grouped_patients for model in models), default=0):
        yield f"Patients with duplicate charts (up to {max_grouped_count:,} for a phenotype) were kept in one fold."


def _describe_thresholds(models: list[TrainedModel]) -> Iterator[str]:
    for model in models:
        if model.target_text:
            yield f"The threshold for {model.phenotype} was set for {model.target_text} on training labels."
        if model.is_outdated:
            yield f"The model for {model.phenotype} was made for an earlier meaning of its definition."


def _describe_metrics(report: StudyReport) -> Iterator[str]:
    all_results = [results for section in report.sections for results in section.results]
    if any(results.sample.is_weighted for results in all_results):
        yield "Metrics are weighted by the inverse of each chart's chance of being sampled."
    if max_count := max((results.excluded_duplicate_count for results in all_results), default=0):
        yield f"Test charts that duplicated a training chart were left out (up to {max_count:,} for a phenotype)."
    if any(results.picked_count for results in all_results):
        yield "Metrics on the training set include picked charts, and so do not describe the study."
    yield f"Intervals are 95%, from {RESAMPLE_COUNT:,} bootstrap resamples of patients."


def _describe_evaluations(report: StudyReport) -> Iterator[str]:
    """Describe the use of the test set. An evaluation counts even if its model has been deleted."""
    max_evaluation_count = max((section.evaluation_count for section in report.sections), default=0)
    if not max_evaluation_count:
        if report.models:
            qualifier = " for the phenotypes in use" if any(report.retired_phenotypes.values()) else ""
            yield f"The test charts have not been looked at{qualifier}."
        return
    yield f"The test charts were looked at up to {format_count(max_evaluation_count, 'time')} for a phenotype."
    sections = [section for section in report.sections if section.model]
    if untested_names := [section.phenotype.name for section in sections if not section.current_evaluation]:
        names = get_text_list(untested_names, "and")
        yield f"For {names}, the model, threshold and definition now in use have not been tested."
    tested_sections = [section for section in sections if section.current_evaluation]
    if changed_names := [section.phenotype.name for section in tested_sections if section.results[-1].changes_since]:
        yield f"For {get_text_list(changed_names, 'and')}, the test data have changed since the last evaluation."


def _describe_retired_phenotypes(report: StudyReport) -> Iterator[str]:
    for phenotype, count in report.retired_phenotypes.items():
        evaluations = f" after {format_count(count, 'evaluation')} on the test charts" if count else ""
        yield f"{phenotype} was retired{evaluations}, and is left out of this report."
