"""The steps of a training job: plan the trials, fit them, select the best, score the charts, and activate."""

from collections import defaultdict
from itertools import product

from django.db.models import Max

from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.models import Phenotype
from chartreview.jobs.models import Job
from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.jobs.transactions import atomic_with_idle_timeout
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_count
from chartreview.notes.models import Patient
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Study
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.models import TrainedModel, Vectors, format_settings
from phenotyping.classifiers.samples import refresh_metrics
from phenotyping.classifiers.tasks import find_reusable_vectors, train_study_vectors
from phenotyping.concepts.models import StudyVocabulary
from phenotyping.concepts.vocabularies import get_or_create_vocabulary
from phenotyping.engine.api import MIN_PATIENTS_PER_CLASS
from phenotyping.scoring.tasks.predictions import score_unscored_charts
from phenotyping.training.actions import discard_unfinished_models, mark_model_ready, prune_predictions
from phenotyping.training.configuration import TrainingPlan, resolve_plans
from phenotyping.training.job_arguments import TrainingJobArguments
from phenotyping.training.jobs import COMPARE_JOB
from phenotyping.training.models import Trial
from phenotyping.training.recipes import Recipe
from phenotyping.training.tasks.activation import activate_if_acceptable
from phenotyping.training.tasks.trials import fit_all_trials

# Approximate fractions of the job's duration, for the progress bar.
VECTORS_TIME_FRACTION = 0.6
FITTING_TIME_FRACTION = 0.7  # Of the time that remains after the vectors.

UNVALIDATED_MODEL_REMARK = (
    "An unvalidated model ranks the charts and flags none. To be validated, it needs training labels for "
    f"{MIN_PATIENTS_PER_CLASS} patients who have the phenotype and {MIN_PATIENTS_PER_CLASS} who do not."
)

type PlannedTrainings = list[tuple[TrainingPlan, list[Phenotype]]]
"""Each distinct plan with the phenotypes that use it. A plan's index in the list is its recipe index."""


@convert_engine_errors()
def run_training(run: JobRun) -> None:
    """Handle TRAIN_JOB and COMPARE_JOB. After a crash, it resumes with the trials that are not complete."""
    is_comparison = run.job.kind == COMPARE_JOB.name
    stage = ProgressStage(run, "Training")
    if not run.job.trials.exists():
        stage = _plan_trials(stage)
    fit_all_trials(stage.create_substage(stage.name, 0, FITTING_TIME_FRACTION))
    models, skip_messages = _select_best_models(run.job)
    if not models:
        raise UserError(" ".join(["No phenotype could be trained.", *skip_messages]))
    scoring_stage = stage.create_substage("Scoring and highlighting the charts", FITTING_TIME_FRACTION, 1)
    score_unscored_charts(scoring_stage, models, only_labelled=is_comparison)
    _publish_models(run, models, skip_messages, activate=not is_comparison)
    if not is_comparison:
        _prune_old_predictions(run.job.study, models)


def _plan_trials(stage: ProgressStage) -> ProgressStage:
    """Prepare the vocabulary and word vectors that the recipes need, create the trials, and return the next stage."""
    job = stage.run.job
    trainings = _group_phenotypes_by_plan(job)
    plans = [plan for plan, _ in trainings]
    needs_vocabulary = any(plan.recipe.capabilities.needs_concepts for plan in plans)
    vocabulary = get_or_create_vocabulary(job.study) if needs_vocabulary else None
    vector_seeds = [plan.seed for plan in plans if plan.recipe.capabilities.needs_embeddings]
    vectors = find_reusable_vectors(job.study) if vector_seeds else None
    if vector_seeds and vectors is None:
        vectors_stage = stage.create_substage("Learning word vectors from all notes", 0, VECTORS_TIME_FRACTION)
        vectors = train_study_vectors(vectors_stage, vector_seeds[0])
        stage = stage.create_substage(stage.name, VECTORS_TIME_FRACTION, 1)
    with stage.run.transaction():
        if "options" in job.arguments:
            _store_resolved_plans(stage.run, plans)
        _freeze_labelled_splits(job.study)
        _create_trials(job, trainings, vectors, vocabulary)
    return stage


def _group_phenotypes_by_plan(job: Job) -> PlannedTrainings:
    """Give phenotypes with equal plans one recipe index, so that their trials load each chart once."""
    arguments: TrainingJobArguments = job.arguments
    phenotypes = list(job.study.phenotypes.filter(pk__in=arguments["phenotypes"]))
    if "options" not in arguments:
        recipes = map(Recipe.from_json, arguments["recipes"])
        return [(TrainingPlan(recipe, arguments["search"], arguments["seed"]), phenotypes) for recipe in recipes]
    plans = resolve_plans(phenotypes, arguments["options"])
    trainings: PlannedTrainings = []
    for plan in plans.values():  # Plans are not hashable.
        training = (plan, [phenotype for phenotype in phenotypes if plans[phenotype] == plan])
        if training not in trainings:
            trainings.append(training)
    return trainings


def _store_resolved_plans(run: JobRun, plans: list[TrainingPlan]) -> None:
    """Add a retrain's recipes and seeds to its arguments, where its trials and a later activation read them."""
    arguments: TrainingJobArguments = run.job.arguments
    arguments["recipes"] = [plan.recipe.to_json() for plan in plans]
    arguments["seeds"] = [plan.seed for plan in plans]
    run.claimed_job.update(arguments=arguments)


def _freeze_labelled_splits(study: Study) -> None:
    """Prevent a later import from moving a labelled patient between the training set and the test set."""
    labelled_patients = get_settled_labels(study).values("chart__patient")
    Patient.objects.filter(pk__in=labelled_patients, split_is_final=False).update(split_is_final=True)


def _create_trials(
    job: Job, trainings: PlannedTrainings, vectors: Vectors | None, vocabulary: StudyVocabulary | None
) -> None:
    last_label_id = get_settled_labels(job.study).aggregate(last=Max("pk", default=0))["last"]
    trials = []
    for recipe_index, (plan, phenotypes) in enumerate(trainings):
        capabilities = plan.recipe.capabilities
        trial_count = plan.trial_count if capabilities.is_trainable else 1
        trials += [
            Trial(
                job=job,
                phenotype=phenotype,
                recipe_index=recipe_index,
                number=number,
                last_label_id=last_label_id,
                vectors=vectors if capabilities.needs_embeddings else None,
                vocabulary=vocabulary if capabilities.needs_concepts else None,
            )
            for number, phenotype in product(range(trial_count), phenotypes)
        ]
    Trial.objects.bulk_create(trials)


def _select_best_models(job: Job) -> tuple[list[TrainedModel], list[str]]:
    """Return the best model of each phenotype and recipe, and the distinct messages for those that have none."""
    trials = job.trials.select_related("model__phenotype__study", "phenotype").order_by("phenotype__position", "pk")
    searches = defaultdict(list)
    for trial in trials:
        searches[trial.phenotype, trial.recipe_index].append(trial)
    best_models = []
    skip_messages = []
    for (phenotype, _), search_trials in searches.items():
        models = [trial.model for trial in search_trials if trial.model]
        if not models:
            skip_messages.append(f"{phenotype} was skipped. {search_trials[0].skipped}")
            continue
        best_model = max(models, key=_get_search_score)
        if len(models) > 1:
            best_model.search = [[format_settings(model.settings), _get_search_score(model)] for model in models]
        best_models.append(best_model)
    return best_models, list(dict.fromkeys(skip_messages))


def _get_search_score(model: TrainedModel) -> float:
    """Return the held-out average precision, or 0 if it is undefined."""
    return model.get_metric("average_precision")["value"] or 0


def _publish_models(run: JobRun, models: list[TrainedModel], skip_messages: list[str], *, activate: bool) -> None:
    """Make `models` visible, delete the losing trials' models, and finish the job, in one transaction."""
    job = run.job
    skipped_text = f" and skipped {len(skip_messages)}" if skip_messages else ""
    report = [f"Trained {format_count(len(models), 'model')}{skipped_text}."]
    with run.transaction():
        lock_study(job.study)
        for model in models:
            mark_model_ready(model)
            if not model.is_trained_locally:
                refresh_metrics(model)
            record_event(job.actor, "model.trained", phenotype=model.phenotype.name, version=model.version)
            if activate:
                report.append(activate_if_acceptable(actor=job.actor, model=model))
        if any(model.ranks_only for model in models):
            report.append(UNVALIDATED_MODEL_REMARK)
        discard_unfinished_models(job)
        run.finish(report + skip_messages)


def _prune_old_predictions(study: Study, models: list[TrainedModel]) -> None:
    # One transaction for each phenotype, since raters wait for the study's lock.
    for model in models:
        with atomic_with_idle_timeout():
            lock_study(study)
            prune_predictions(model.phenotype)
