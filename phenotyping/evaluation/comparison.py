"""The results of the models that one comparison job trained, with paired tests against a reference model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

from annotations.phenotypes.models import Phenotype
from chartreview.jobs.models import Job
from chartreview.lib.intervals import UNDEFINED_ESTIMATE, IntervalEstimate
from chartreview.lib.plots import BarPlot, LinePlot, PlotSeries
from chartreview.lib.web.downloads import TableRows
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.engine.api import get_estimator_class, get_max_phrase_width
from phenotyping.evaluation.results import ModelResults
from phenotyping.statistics.metrics import METRIC_TITLES, unpack_estimate
from phenotyping.statistics.paired_tests import (
    PairedTestResult,
    adjust_holm,
    compare_accuracy,
    compare_auroc,
    pair_samples,
)
from phenotyping.training.recipes import PHRASE_WIDTHS

DEFAULT_METRIC = "f1"


class ComparisonCell(NamedTuple):
    results: ModelResults | None
    """None if the model was skipped or has not been evaluated."""
    estimate: IntervalEstimate


class PairwiseTestResult(NamedTuple):
    """The tests of one model against the reference model of the same phenotype."""

    model: TrainedModel
    chart_count: int
    auroc: PairedTestResult
    accuracy: PairedTestResult


class AdjustedTestResult(NamedTuple):
    """A pairwise result with its p values after Holm's adjustment over all results of the comparison."""

    result: PairwiseTestResult
    auroc_p_value: float
    accuracy_p_value: float


@dataclass
class ModelComparison:
    job: Job
    on_test_set: bool = False
    """If true, each model's results are those of its latest evaluation."""
    metric: str = DEFAULT_METRIC
    reference_index: int = 0
    """The index of the recipe against which the others are tested."""

    @cached_property
    def results(self) -> dict[Phenotype, dict[int, ModelResults]]:
        """By phenotype, and then by recipe index."""
        results: dict[Phenotype, dict[int, ModelResults]] = defaultdict(dict)
        models = get_ready_models(self.job.study).filter(job=self.job, phenotype__retired=False)
        for model in models.order_by("phenotype__position", "recipe_index"):
            evaluation = model.evaluations.order_by("pk").last() if self.on_test_set else None
            if evaluation or not self.on_test_set:
                results[model.phenotype][model.recipe_index] = ModelResults.load(model, evaluation)
        return dict(results)

    @cached_property
    def recipe_titles(self) -> dict[int, str]:
        return dict(sorted((results.model.recipe_index, results.model.title) for results in self._iterate_results()))

    @cached_property
    def changes_since(self) -> list[str]:
        """The distinct sentences of every model's `changes_since`, each prefixed with its phenotype."""
        sentences = (
            f"{results.model.phenotype}: {sentence}"
            for results in self._iterate_results()
            for sentence in results.changes_since
        )
        return list(dict.fromkeys(sentences))

    @property
    def metric_title(self) -> str:
        return METRIC_TITLES[self.metric]

    @cached_property
    def cells(self) -> dict[Phenotype, list[ComparisonCell]]:
        """For each phenotype, a cell with the chosen metric for each recipe."""
        return {
            phenotype: [self._build_cell(results_by_recipe.get(index)) for index in self.recipe_titles]
            for phenotype, results_by_recipe in self.results.items()
        }

    @property
    def means(self) -> list[float]:
        """Each recipe's mean metric, over the phenotypes for which every recipe has a value."""
        rows = ([cell.estimate["value"] for cell in cells] for cells in self.cells.values())
        complete_rows = [values for values in rows if None not in values]
        return [fmean(column) for column in zip(*complete_rows, strict=True)]

    @cached_property
    def tests(self) -> list[AdjustedTestResult]:
        pairwise_results = list(self._run_pairwise_tests())
        auroc_p_values = adjust_holm([result.auroc.p_value for result in pairwise_results])
        accuracy_p_values = adjust_holm([result.accuracy.p_value for result in pairwise_results])
        return list(map(AdjustedTestResult, pairwise_results, auroc_p_values, accuracy_p_values, strict=True))

    @property
    def metric_table(self) -> TableRows:
        rows: TableRows = [["phenotype", "model", "n", "positives", "metric", "value", "low", "high"]]
        for results in self._iterate_results():
            model = results.model
            if results.sample.has_enough_cases:
                prefix = [model.phenotype.name, model.title, len(results.sample), results.sample.positive_count]
                rows.extend([*prefix, name, *unpack_estimate(estimate)] for name, estimate in results.metrics.items())
        return rows

    @property
    def test_table(self) -> TableRows:
        rows: TableRows = [
            ["phenotype", "model", "against", "n", "figure", "difference", "low", "high", "test", "p", "p_holm"]
        ]
        for result, auroc_p_value, accuracy_p_value in self.tests:
            reference_title = self.recipe_titles[self.reference_index]
            prefix = [result.model.phenotype.name, result.model.title, reference_title, result.chart_count]
            rows.append([*prefix, "auroc", *_unpack_test(result.auroc), auroc_p_value])
            rows.append([*prefix, "accuracy", *_unpack_test(result.accuracy), accuracy_p_value])
        return rows

    @property
    def bar_plot(self) -> BarPlot:
        groups = [(phenotype.name, [cell.estimate for cell in cells]) for phenotype, cells in self.cells.items()]
        return BarPlot(f"{self.metric_title} by phenotype and model", list(self.recipe_titles.values()), groups)

    @cached_property
    def phrase_width_plot(self) -> LinePlot | None:
        """The mean F1 by maximum phrase width, for each kind of model that was trained with several widths."""
        series = []
        for title, scores_by_width in self._group_f1_by_phrase_width().items():
            if len(scores_by_width) > 1:
                points = [(width, fmean(scores)) for width, scores in sorted(scores_by_width.items())]
                series.append(PlotSeries(points, title, show_markers=True))
        return LinePlot("F1 by longest phrase", "Words", "Mean F1", series, x_ticks=PHRASE_WIDTHS) if series else None

    def _iterate_results(self) -> Iterator[ModelResults]:
        for results_by_recipe in self.results.values():
            yield from results_by_recipe.values()

    def _build_cell(self, results: ModelResults | None) -> ComparisonCell:
        if results and results.sample.has_enough_cases:
            return ComparisonCell(results, results.metrics[self.metric])
        return ComparisonCell(results, UNDEFINED_ESTIMATE)

    def _run_pairwise_tests(self) -> Iterator[PairwiseTestResult]:
        for results in self._iterate_results():
            reference = self.results[results.model.phenotype].get(self.reference_index)
            if reference is None or reference is results:
                continue
            sample, reference_sample = pair_samples(results.sample, reference.sample)
            if sample.has_enough_cases:
                yield PairwiseTestResult(
                    model=results.model,
                    chart_count=len(sample),
                    auroc=compare_auroc(sample, reference_sample),
                    accuracy=compare_accuracy(sample, reference_sample, (results.threshold, reference.threshold)),
                )

    def _group_f1_by_phrase_width(self) -> dict[str, dict[int, list[float]]]:
        """Return the F1 scores of the word models, by the title of their kind and then by maximum phrase width."""
        scores: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        for results in self._iterate_results():
            model = results.model
            if not (results.sample.has_enough_cases and model.is_trained_locally and model.input == "words"):
                continue
            if width := get_max_phrase_width(model.settings):
                suffix = ", TF-IDF" if model.settings.get("tfidf") in (True, "yes") else ""
                scores[get_estimator_class(model.kind).title + suffix][width].append(
                    results.metrics["f1"]["value"] or 0
                )
        return scores


def _unpack_test(test: PairedTestResult) -> list[object]:
    return [*unpack_estimate(test.difference), test.test_name, test.p_value]
