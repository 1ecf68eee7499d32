"""Running the trials of a training job, on its own worker and on any other worker that is idle."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from itertools import compress
from typing import Any

from django.db.models import QuerySet

from annotations.phenotypes.models import Phenotype
from chartreview.jobs.models import Job
from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.jobs.subtasks import claim_subtasks, complete_subtask, coordinate_subtasks
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.models import ModelArtifact, TrainedModel
from phenotyping.classifiers.samples import filter_representative_rows
from phenotyping.engine.api import TooFewLabelsError
from phenotyping.engine.worker_api import FitResult
from phenotyping.scoring.tasks.documents import DocumentLoader
from phenotyping.statistics.metrics import estimate_metrics
from phenotyping.statistics.sample import SampleRow, ScoredSample
from phenotyping.training.job_arguments import get_job_recipe, get_recipe_seed
from phenotyping.training.jobs import COMPARE_JOB, TRAIN_HELPER_JOB
from phenotyping.training.models import Trial
from phenotyping.training.recipes import Recipe
from phenotyping.training.tasks.fitting import PhenotypeTrainer
from phenotyping.training.tasks.training_sets import TrainingSet, TrainingSetLoader

MAX_LOSS_CURVE_POINTS = 200
RULE_THRESHOLD = 0.5  # A rule's probability is 0 or 1.


@dataclass
class TrialResult:
    """The fitted fields of a `TrainedModel` and of its `ModelArtifact`, or the reason why there is no model."""

    model_fields: dict[str, Any] = field(default_factory=dict)
    artifact_fields: dict[str, Any] = field(default_factory=dict)
    skip_reason: str = ""


def fit_all_trials(stage: ProgressStage) -> None:
    """Return once every trial of the job is complete, whichever worker ran it."""
    job = stage.run.job
    _run_trials(stage, job, coordinate_subtasks(stage, _get_trials(job), TRAIN_HELPER_JOB))


@convert_engine_errors()
def run_training_helper(run: JobRun) -> None:
    """Handle TRAIN_HELPER_JOB, by running the unclaimed trials of its parent job."""
    parent_job = Job.objects.get(helpers=run.job)
    _run_trials(ProgressStage(run, "Training"), parent_job, claim_subtasks(run, _get_trials(parent_job)))
    with run.transaction():
        run.finish([])


def _get_trials(job: Job) -> QuerySet[Trial]:
    return job.trials.select_related("phenotype__definition")


def _run_trials(stage: ProgressStage, job: Job, claimed_trials: Iterable[Trial]) -> None:
    # Trials are ordered by recipe and then by number, so caches of one entry avoid encoding a chart again.
    get_loader = lru_cache(1)(TrainingSetLoader)
    get_trainer = lru_cache(1)(_build_trainer)
    trial_count = job.trials.count()
    for trial in claimed_trials:
        recipe = get_job_recipe(job, trial.recipe_index)
        if recipe.capabilities.is_trainable:
            document_loader = DocumentLoader(job.study, trial.vectors_id, trial.vocabulary_id, recipe.scope)
            loader = get_loader(document_loader, trial.last_label_id)
            trainer = get_trainer(job, trial.recipe_index, trial.number, loader)
            trial_stage = _create_trial_stage(stage, job, trial, trial_count)
            result = _fit_phenotype(trial_stage, trainer, trial.phenotype)
        else:
            result = _copy_rule(trial.phenotype)
        with stage.run.transaction():
            model = None if result.skip_reason else _create_model(job, trial, recipe, result)
            complete_subtask(stage.run, trial, model=model, skipped=result.skip_reason)


def _build_trainer(job: Job, recipe_index: int, trial_number: int, loader: TrainingSetLoader) -> PhenotypeTrainer:
    recipe = get_job_recipe(job, recipe_index)
    seed = get_recipe_seed(job, recipe_index)
    settings = recipe.resolve_settings(seed=seed, trial=trial_number)
    # A comparison is of cross-validated metrics, which an unvalidated model lacks.
    allow_unvalidated = job.kind != COMPARE_JOB.name
    return PhenotypeTrainer(recipe, loader, seed=seed, settings=settings, allow_unvalidated=allow_unvalidated)


def _create_trial_stage(stage: ProgressStage, job: Job, trial: Trial, trial_count: int) -> ProgressStage:
    name = f"Training {trial.phenotype}"
    if job.kind == COMPARE_JOB.name:
        name += f": {get_job_recipe(job, trial.recipe_index).title}"
    completed_count = job.trials.filter(done=True).count()
    return stage.create_substage(name, completed_count / trial_count, (completed_count + 1) / trial_count)


def _copy_rule(phenotype: Phenotype) -> TrialResult:
    """Copy the rule's conditions into the model, so that editing the rule later does not change the model."""
    if phenotype.rule is None:
        return TrialResult(skip_reason="It has no rule. Choose one under Structured data.")
    settings = {"rule": phenotype.rule.name, "conditions": phenotype.rule.conditions}
    return TrialResult({"settings": settings, "threshold": RULE_THRESHOLD})


def _fit_phenotype(stage: ProgressStage, trainer: PhenotypeTrainer, phenotype: Phenotype) -> TrialResult:
    if trainer.recipe.input == "dictionary" and not phenotype.dictionary:
        return TrialResult(skip_reason="Its dictionary is empty. Choose its concepts under Concepts.")
    losses: list[float] = []

    def report_progress(fraction: float, loss: float | None) -> None:
        if loss is not None:
            losses.append(loss)
            step = 1 + len(losses) // MAX_LOSS_CURVE_POINTS
            stage.run.curve = losses[::step]
        stage(fraction)

    training_set = trainer.load_training_set(phenotype, heartbeat=partial(stage, 0))
    try:
        fit = trainer.fit(training_set, report_progress)
    except TooFewLabelsError as error:
        return TrialResult(skip_reason=str(error))
    stage.run.curve = fit.losses
    return _build_trial_result(training_set, fit, trainer.settings)


def _build_trial_result(training_set: TrainingSet, fit: FitResult, settings: dict[str, Any]) -> TrialResult:
    rows = training_set.rows
    held_out_rows = _list_held_out_rows(training_set, fit)
    model_fields = {
        "settings": settings,
        "positives": sum(row.positive for row in rows),
        "negatives": sum(not row.positive for row in rows),
        "positive_patients": len({row.patient_id for row in rows if row.positive}),
        "duplicates": training_set.duplicate_count,
        "grouped_patients": training_set.grouped_patient_count,
        "last_label_id": training_set.last_label_id,
        "correction_ids": [correction.pk for correction in training_set.corrections],
        "threshold": fit.threshold,
        "metrics": estimate_metrics(ScoredSample.from_rows(held_out_rows), fit.threshold),
        "losses": fit.losses if rows else [],
        "ranks_only": not fit.is_validated,
    }
    patient_ids = {row.patient_external_id: row.patient_id for row in rows}
    for correction in training_set.corrections:
        patient_ids[correction.chart.patient.external_id] = correction.chart.patient_id
    artifact_fields = {
        "label_ids": [row.label_id for row in rows],
        "held_out": held_out_rows,
        "folds": {patient_ids[external_id]: fold for external_id, fold in fit.folds.items()},
        "weights": fit.classifier.to_bytes(),
    }
    return TrialResult(model_fields, artifact_fields)


def _list_held_out_rows(training_set: TrainingSet, fit: FitResult) -> list[SampleRow]:
    """Return the out-of-fold predictions that the model's metrics are computed on."""
    all_rows = [
        SampleRow(row.chart_id, row.patient_id, row.positive, probability, example.weight)
        for row, example, probability in zip(training_set.rows, training_set.examples, fit.probabilities, strict=True)
    ]
    return filter_representative_rows(training_set.phenotype, list(compress(all_rows, fit.is_validation)))


def _create_model(job: Job, trial: Trial, recipe: Recipe, result: TrialResult) -> TrainedModel:
    model = TrainedModel.objects.create(
        phenotype=trial.phenotype,
        definition=trial.phenotype.current_definition,
        job=job,
        recipe_index=trial.recipe_index,
        title=recipe.title,
        kind=recipe.kind,
        input=recipe.input,
        note_scope=recipe.scope.to_json(),
        seed=get_recipe_seed(job, trial.recipe_index),
        vectors_id=trial.vectors_id,
        vocabulary_id=trial.vocabulary_id,
        vetted=recipe.vetted_features is not None,
        **result.model_fields,
    )
    ModelArtifact.objects.create(model=model, **result.artifact_fields)
    return model
