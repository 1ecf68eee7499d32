"""One model's metrics, confusion matrix and plots on its training set or in a test-set evaluation."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import NamedTuple, Self

from chartreview.lib.intervals import UNDEFINED_ESTIMATE, IntervalEstimate
from chartreview.lib.plots import LinePlot, PlotSeries
from chartreview.lib.web.downloads import TableRows
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.samples import find_leaked_test_charts, get_picked_chart_ids, load_training_sample
from phenotyping.evaluation.models import TestSetEvaluation
from phenotyping.evaluation.staleness import describe_evaluation_changes, describe_training_changes
from phenotyping.statistics.calibration import ChiSquareResult, compute_calibration_curve, run_hosmer_lemeshow_test
from phenotyping.statistics.curves import ThresholdCurve
from phenotyping.statistics.metrics import METRIC_TITLES, estimate_metrics, unpack_estimate
from phenotyping.statistics.sample import ConfusionCell, ScoredSample


class ConfusionRow(NamedTuple):
    title: str
    correct_cell: ConfusionCell
    counts: list[tuple[ConfusionCell, int]]
    """The flagged charts, and then the others."""


@dataclass
class ModelResults:
    model: TrainedModel
    sample: ScoredSample
    threshold: float
    evaluation: TestSetEvaluation | None = None
    """None for the results on the training set."""

    @classmethod
    def load(cls, model: TrainedModel, evaluation: TestSetEvaluation | None = None) -> Self:
        """Load the results of `evaluation`, or else those of `model` on its held-out training charts."""
        if evaluation is None:
            return cls(model, load_training_sample(model), model.threshold)
        assert evaluation.threshold is not None  # Only a record without a model can lack it.
        return cls(model, evaluation.load_sample(), evaluation.threshold, evaluation)

    @property
    def basis(self) -> str:
        """The name of the charts in `sample`. The API returns it."""
        if self.evaluation:
            return "test charts"
        if not self.model.is_trained_locally:
            return "charts of the training share"
        return "cross-validated charts" if self.model.settings.get("protocol", "cv") == "cv" else "validation charts"

    @property
    def computed_at(self) -> datetime | None:
        """When `sample` was recorded, or None if it is read from the current labels."""
        if self.evaluation:
            return self.evaluation.created_at
        return self.model.created_at if self.model.is_trained_locally else None

    @cached_property
    def changes_since(self) -> list[str]:
        """Sentences that describe how the study has changed since `computed_at`."""
        if self.evaluation:
            return list(describe_evaluation_changes(self.evaluation, self.model, self.sample, self._leaked_chart_ids))
        return list(describe_training_changes(self.model, self.sample))

    @property
    def excluded_duplicate_count(self) -> int:
        """The number of test charts that were excluded for duplicating a training chart."""
        return len(self._leaked_chart_ids.difference(self.sample.chart_ids.tolist()))

    @cached_property
    def picked_count(self) -> int:
        """The number of charts in `sample` that were not drawn at random."""
        return len(get_picked_chart_ids(self.model.phenotype).intersection(self.sample.chart_ids.tolist()))

    @cached_property
    def metrics(self) -> dict[str, IntervalEstimate]:
        """The stored metrics if they were computed from `sample`, and otherwise a new estimate."""
        stored_metrics = self._get_stored_metrics()
        if stored_metrics is None:
            return estimate_metrics(self.sample, self.threshold)
        return {name: stored_metrics.get(name, UNDEFINED_ESTIMATE) for name in METRIC_TITLES}

    @property
    def titled_metrics(self) -> list[tuple[str, IntervalEstimate]]:
        return [(METRIC_TITLES[name], estimate) for name, estimate in self.metrics.items()]

    @property
    def metric_table(self) -> TableRows:
        rows: TableRows = [[name, *unpack_estimate(estimate)] for name, estimate in self.metrics.items()]
        return [["metric", "value", "low", "high"], *rows]

    @property
    def may_be_chance(self) -> bool:
        return (self.metrics["auroc"]["low"] or 0) <= 0.5

    @cached_property
    def confusion_counts(self) -> dict[ConfusionCell, int]:
        return {cell: len(chart_ids) for cell, chart_ids in self.sample.split_by_outcome(self.threshold).items()}

    @property
    def confusion_rows(self) -> list[ConfusionRow]:
        true_positives, false_negatives, false_positives, true_negatives = self.confusion_counts.items()
        return [
            ConfusionRow("Present", ConfusionCell.TRUE_POSITIVES, [true_positives, false_negatives]),
            ConfusionRow("Absent", ConfusionCell.TRUE_NEGATIVES, [false_positives, true_negatives]),
        ]

    @cached_property
    def hosmer_lemeshow(self) -> ChiSquareResult | None:
        is_calibrated_locally = self.model.is_trained_locally or self.model.job.kind == "recalibrate"
        is_calibration_sample = is_calibrated_locally and self.evaluation is None
        return run_hosmer_lemeshow_test(self.sample, is_calibration_sample=is_calibration_sample)

    @property
    def plots(self) -> list[LinePlot]:
        curve = ThresholdCurve(self.sample)
        roc = PlotSeries(curve.get_roc_points())
        precision_recall = PlotSeries(curve.get_precision_recall_points())
        calibration = PlotSeries(compute_calibration_curve(self.sample), show_markers=True)
        return [
            LinePlot("ROC curve", "1 − specificity", "Sensitivity", [roc], show_diagonal=True),
            LinePlot("Precision and recall", "Sensitivity", "PPV", [precision_recall]),
            LinePlot("Calibration", "Predicted probability", "Share present", [calibration], show_diagonal=True),
        ]

    @cached_property
    def _leaked_chart_ids(self) -> set[int]:
        return find_leaked_test_charts(self.model) if self.evaluation else set()

    def _get_stored_metrics(self) -> dict[str, IntervalEstimate] | None:
        if self.evaluation:
            # An evaluation can only lose charts, so an equal count means the same charts.
            return self.evaluation.metrics if self.evaluation.metrics_chart_count == len(self.sample) else None
        return self.model.metrics if self.model.is_trained_locally else None
