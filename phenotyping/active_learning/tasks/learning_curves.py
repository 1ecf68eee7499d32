"""The job that refits a model's recipe on increasing fractions of the training labels. It reads no test label."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import batched
from math import ceil
from statistics import fmean
from typing import NamedTuple

import numpy as np

from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.lib.exceptions import UserError
from phenotyping.active_learning.learning_curves import LearningCurvePoint
from phenotyping.active_learning.models import LearningCurve
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.classifiers.samples import filter_representative_rows, get_picked_chart_ids
from phenotyping.engine.api import BoolArray, FloatArray, Resources, TooFewLabelsError, resolve_settings
from phenotyping.engine.worker_api import FitResult, Scorer, TrainingExample, assign_example_folds
from phenotyping.scoring.tasks.documents import DocumentLoader
from phenotyping.statistics.metrics import bootstrap_metrics, summarize_bootstrap
from phenotyping.statistics.sample import MIN_CLASS_COUNT, SampleRow, ScoredSample
from phenotyping.training.recipes import Recipe
from phenotyping.training.tasks.fitting import PhenotypeTrainer
from phenotyping.training.tasks.training_sets import TrainingSetLoader

PATIENT_GROUP_COUNT = 8
TRAINING_FRACTIONS = (1 / 8, 1 / 4, 1 / 2, 3 / 4, 1)
SCORING_BATCH_SIZE = 500


class SubsetResult(NamedTuple):
    """The outcome of training on one subset of the labels."""

    label_count: int
    positive_count: int
    sample: ScoredSample
    """Held-out predictions for the whole training set, so that all subsets are measured on the same charts."""


@convert_engine_errors()
def run_learning_curve(run: JobRun) -> None:
    model = get_ready_models(run.job.study).get(pk=run.job.arguments["model"])
    results_by_fraction = _train_on_subsets(ProgressStage(run, "Training on part of the labels"), model)
    curve = _build_curve(model, results_by_fraction)
    with run.transaction():
        curve.save()
        run.finish([f"Drew the learning curve of {model}."])


def select_training_subsets(examples: list[TrainingExample], seed: int) -> list[tuple[float, BoolArray]]:
    """Return pairs of a training fraction and a mask over `examples`. Each patient is wholly in or out of a subset.

    A fraction below 1 is taken from both ends of the patient groups, so that it depends less on chance.
    """
    groups_by_patient = assign_example_folds(examples, count=PATIENT_GROUP_COUNT, seed=seed)
    groups = np.array([groups_by_patient[example.patient] for example in examples])
    group_count = max(groups_by_patient.values()) + 1
    # With few groups, several fractions round to the same size, and the largest of them names it.
    fractions_by_size = {ceil(fraction * group_count): fraction for fraction in TRAINING_FRACTIONS}
    subsets = []
    for size, fraction in fractions_by_size.items():
        subsets.append((fraction, groups < size))
        if size < group_count:
            subsets.append((fraction, groups >= group_count - size))
    return subsets


def _train_on_subsets(stage: ProgressStage, model: TrainedModel) -> dict[float, list[SubsetResult]]:
    """Return the results by training fraction. A subset with too few labels to train on is skipped."""
    loader = DocumentLoader.for_model(model)
    settings = resolve_settings(model.kind, {}, model.input) | model.settings | {"protocol": "cv"}
    trainer = PhenotypeTrainer(
        Recipe(model.kind, model.input), TrainingSetLoader(loader), seed=model.seed, settings=settings
    )
    training_set = trainer.load_training_set(model.phenotype, heartbeat=lambda: stage(0))
    labels = np.array([row.positive for row in training_set.rows], bool)
    if min(labels.sum(), (~labels).sum()) < MIN_CLASS_COUNT:
        raise UserError("A learning curve needs five present and five absent training charts.")

    def train_on_subset(substage: ProgressStage, mask: BoolArray) -> SubsetResult:
        fit = trainer.fit_subset(training_set, np.flatnonzero(mask).tolist(), lambda progress, _: substage(progress))
        probabilities = _predict_held_out(fit, training_set.examples, mask, loader.resources).tolist()
        rows = [
            SampleRow(row.chart_id, row.patient_id, row.positive, probability, example.weight)
            for row, example, probability in zip(training_set.rows, training_set.examples, probabilities, strict=True)
        ]
        sample = ScoredSample.from_rows(filter_representative_rows(model.phenotype, rows))
        return SubsetResult(int(mask.sum()), int(labels[mask].sum()), sample)

    subsets = select_training_subsets(training_set.examples, model.seed)
    results_by_fraction = defaultdict(list)
    for index, (fraction, mask) in enumerate(subsets):
        substage = stage.create_substage(stage.name, index / len(subsets), (index + 1) / len(subsets))
        with suppress(TooFewLabelsError):
            result = train_on_subset(substage, mask)
            results_by_fraction[fraction].append(result)
    return results_by_fraction


def _predict_held_out(
    fit: FitResult, examples: Sequence[TrainingExample], training_mask: BoolArray, resources: Resources
) -> FloatArray:
    """Return a probability for each of `examples`, from one fold's model that was not trained on its patient."""
    probabilities = np.zeros(len(examples))
    probabilities[training_mask] = fit.probabilities
    scorer = Scorer([fit.classifier], resources)
    fold_count = max(fit.folds.values()) + 1
    for indices in batched(np.flatnonzero(~training_mask).tolist(), SCORING_BATCH_SIZE):
        charts = [examples[index].chart for index in indices]
        [scores] = scorer.score(charts, [[index % fold_count for index in indices]])
        probabilities[list(indices)] = [score.probability for score in scores]
    return probabilities


def _build_curve(model: TrainedModel, results_by_fraction: Mapping[float, list[SubsetResult]]) -> LearningCurve:
    """Average the results of each fraction. They share their resamples, so the interval of the gain is paired."""
    points = []
    precisions: dict[float, FloatArray] = {}
    for fraction, results in results_by_fraction.items():
        replicates = [bootstrap_metrics(result.sample)["average_precision"] for result in results]
        precisions[fraction] = np.mean(replicates, axis=0)
        point = LearningCurvePoint(
            labels=round(fmean(result.label_count for result in results)),
            cases=round(fmean(result.positive_count for result in results)),
            average_precision=summarize_bootstrap(precisions[fraction]),
        )
        points.append(point)
    evaluated_chart_ids = results_by_fraction[1][0].sample.chart_ids.tolist()
    return LearningCurve(
        model=model,
        points=points,
        gain=summarize_bootstrap(precisions[1] - precisions[1 / 2]) if 1 / 2 in precisions else None,
        picked=len(get_picked_chart_ids(model.phenotype).intersection(evaluated_chart_ids)),
    )
