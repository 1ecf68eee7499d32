"""Requests to train, and the state changes of a model: ready, active or discarded."""

import json
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from django.db import transaction
from django.utils import timezone

from annotations.labels.queries import get_settled_labels
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import check_not_retired
from chartreview.jobs.kinds import JobKind
from chartreview.jobs.models import UNFINISHED_STATES, Job, JobState
from chartreview.jobs.queue import enqueue_job
from chartreview.lib.db.bulk import delete_rows
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.lib.web.forms import MAX_SEED
from chartreview.notes.queries import get_published_charts
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role, Study
from phenotyping.classifiers.jobs import MODELS_LANE, SCORING_LANE
from phenotyping.classifiers.models import Prediction, TrainedModel
from phenotyping.classifiers.queries import get_unscored_charts
from phenotyping.engine.api import get_capabilities
from phenotyping.scoring.actions import request_scoring
from phenotyping.scoring.jobs import SCORE_JOB
from phenotyping.training.configuration import TrainingPlan, get_configurations, resolve_plans, store_configuration
from phenotyping.training.job_arguments import TrainingJobArguments
from phenotyping.training.jobs import ACTIVATE_JOB, COMPARE_JOB, TRAIN_JOB
from phenotyping.training.models import ModelVersionCounter
from phenotyping.training.options import MAX_RECIPE_COUNT, MAX_TRIAL_COUNT, SEARCH_OPTION, SEED_OPTION, TrainingOptions
from phenotyping.training.queries import is_displacing_validated_model
from phenotyping.training.recipes import Recipe

FULLY_SCORED_MODEL_COUNT = 2  # The active model, and the one before it, so that reverting to that is immediate.


def request_training(
    *,
    actor: Actor,
    phenotypes: Sequence[Phenotype] = (),
    recipes: Sequence[Recipe] = (),
    search: int = SEARCH_OPTION.default,
    seed: int = SEED_OPTION.default,
    compare: bool = False,
    send: bool = True,
) -> Job:
    """Queue a training of `recipes` for `phenotypes` (default: all), or a retrain if `recipes` is empty.

    `search` and `seed` apply to `recipes`. A comparison activates nothing and scores only labelled charts.
    """
    if not recipes:
        return request_retraining(actor=actor, phenotypes=phenotypes, send=send)
    actor.require_role(Role.ADMIN)
    _validate_plans(actor.study, [TrainingPlan(recipe, search, seed) for recipe in recipes], is_comparison=compare)
    max_recipe_count = MAX_RECIPE_COUNT if compare else 1
    if len(recipes) > max_recipe_count:
        raise UserError(f"Choose up to {MAX_RECIPE_COUNT} models to compare, or one to train.")
    arguments = TrainingJobArguments(
        phenotypes=_list_phenotype_ids(phenotypes or actor.study.phenotypes.all()),
        recipes=[recipe.to_json() for recipe in recipes],
        search=search,
        seed=seed,
    )
    return _enqueue_training(actor, COMPARE_JOB if compare else TRAIN_JOB, arguments, send=send)


def request_retraining(
    *, actor: Actor, phenotypes: Sequence[Phenotype] = (), options: TrainingOptions | None = None, send: bool = True
) -> Job:
    """Queue a training of `phenotypes` (default: all), each with its stored configuration overridden by `options`.

    The job reads the configurations when it starts, so it sees those that earlier jobs in its lane stored.
    """
    actor.require_role(Role.ADMIN)
    options = options or {}
    phenotypes = phenotypes or list(actor.study.phenotypes.all())
    _validate_plans(actor.study, resolve_plans(phenotypes, options).values())
    arguments = TrainingJobArguments(phenotypes=_list_phenotype_ids(phenotypes), options=options)
    return _enqueue_training(actor, TRAIN_JOB, arguments, send=send)


def retrain_removed_models(*, actor: Actor) -> Job | None:
    """Queue a retrain of each trainable phenotype whose active model was deleted. Return None if there is none."""
    if not get_published_charts(actor.study).exists():
        return None
    trained_phenotypes = actor.study.phenotypes.filter(training_configuration__isnull=False)
    labelled_ids = set(get_settled_labels(actor.study).values_list("phenotype", flat=True).distinct())
    configurations = get_configurations(trained_phenotypes.exclude(trained_models__active=True))
    phenotypes = [
        phenotype
        for phenotype, configuration in configurations.items()
        if phenotype.pk in labelled_ids or get_capabilities(configuration.kind, configuration.input).accepts_hints
    ]
    return request_retraining(actor=actor, phenotypes=phenotypes) if phenotypes else None


def _list_phenotype_ids(phenotypes: Iterable[Phenotype]) -> list[int]:
    return sorted({phenotype.pk for phenotype in phenotypes})


def _validate_plans(study: Study, plans: Collection[TrainingPlan], *, is_comparison: bool = False) -> None:
    if not plans:
        raise UserError("There are no phenotypes to train yet. Define one, or import phenotypes or labels.")
    capabilities = [plan.recipe.capabilities for plan in plans]
    starts_from_hints = not is_comparison and any(capability.accepts_hints for capability in capabilities)
    if starts_from_hints and not get_published_charts(study).exists():
        raise UserError("There are no notes to train on yet.")
    needs_labels = not starts_from_hints and any(capability.is_trainable for capability in capabilities)
    if needs_labels and not get_settled_labels(study).exists():
        raise UserError("There are no settled labels to train on yet.")
    if not all(SEED_OPTION.is_valid(plan.seed) and SEARCH_OPTION.is_valid(plan.trial_count) for plan in plans):
        raise UserError(f"The seed must be from 0 to {MAX_SEED}, and a search 1 to {MAX_TRIAL_COUNT} trials.")


@transaction.atomic
def _enqueue_training(actor: Actor, kind: JobKind, arguments: TrainingJobArguments, *, send: bool) -> Job:
    lock_study(actor.study)
    # The JSON round trip turns tuples into lists, so that the arguments compare equal to stored ones.
    json_arguments = json.loads(json.dumps(arguments))
    running_job = _find_equivalent_running_job(actor.study, kind, json_arguments) if send else None
    return running_job or enqueue_job(actor=actor, kind=kind, lane=MODELS_LANE, arguments=json_arguments, send=send)


def _find_equivalent_running_job(study: Study, kind: JobKind, arguments: dict[str, Any]) -> Job | None:
    """Return a running job with `arguments`, if the study has had no audit event since that job started.

    So when two admins press Train, they share one job, unless the labels or notes may have changed in between.
    """
    job = study.jobs.filter(kind=kind.name, state=JobState.RUNNING).first()
    if job is None or job.started_at is None or not arguments.items() <= job.arguments.items():
        return None
    last_event_at = study.events.order_by("-pk").values_list("at", flat=True).first()
    return job if last_event_at and last_event_at < job.started_at else None


@transaction.atomic
def request_activation(*, actor: Actor, model: TrainedModel) -> Job | None:
    """Activate `model` and return None, or return a job that first scores its unscored charts.

    It also uses a job if an earlier activation is unfinished, which would otherwise override this one.
    """
    actor.require_role(Role.ADMIN)
    lock_study(actor.study)
    check_not_retired(model.phenotype)
    _check_can_activate(model)
    pending_activations = actor.study.jobs.filter(kind=ACTIVATE_JOB.name, state__in=UNFINISHED_STATES)
    if pending_activations.exists() or get_unscored_charts(actor.study, model).exists():
        return enqueue_job(actor=actor, kind=ACTIVATE_JOB, lane=SCORING_LANE, arguments={"model": model.pk})
    activate_model(actor=actor, model=model)
    return None


@transaction.atomic
def activate_model(*, actor: Actor, model: TrainedModel) -> None:
    """Make `model` its phenotype's active model, and make later retrains repeat its recipe."""
    lock_study(actor.study)
    _check_can_activate(model)
    versions = model.phenotype.trained_models
    versions.filter(active=True).update(active=False)
    versions.filter(pk=model.pk).update(active=True, activated_at=timezone.now())
    store_configuration(versions.get(pk=model.pk))  # Reloaded, since the threshold target may have changed.
    record_event(actor, "model.activated", phenotype=model.phenotype.name, version=model.version)
    # Scoring runs concurrently with training, so a job for new notes may have skipped this model while it was inactive.
    concurrent_jobs = actor.study.jobs.filter(
        kind__in=[SCORE_JOB.name, ACTIVATE_JOB.name], created_at__gte=model.created_at
    )
    if concurrent_jobs.exists() and get_unscored_charts(actor.study, model).exists():
        request_scoring(actor=actor)


def _check_can_activate(model: TrainedModel) -> None:
    if is_displacing_validated_model(model):
        raise ConflictError(f"{model} had too few labels to be validated, so it cannot replace the active model.")


def mark_model_ready(model: TrainedModel) -> None:
    """Save `model` as ready, with its phenotype's next version number. Call it under the study's lock."""
    counter, _ = ModelVersionCounter.objects.get_or_create(phenotype=model.phenotype)
    counter.last_version += 1
    counter.save()
    model.ready = True
    model.version = counter.last_version
    model.save()


def prune_predictions(phenotype: Phenotype) -> None:
    """Delete the predictions for unlabelled charts, except those of the most recently activated models.

    Call it under the study's lock. If a job was scoring a model to activate it, `activate_model` queues the scoring of
    the deleted predictions.
    """
    ready_models = phenotype.trained_models.filter(ready=True)
    activated_models = ready_models.exclude(activated_at=None).order_by("-activated_at")
    kept_model_ids = list(activated_models.values_list("pk", flat=True)[:FULLY_SCORED_MODEL_COUNT])
    old_predictions = Prediction.objects.filter(model__in=ready_models.exclude(pk__in=kept_model_ids))
    delete_rows(old_predictions.exclude(chart__in=phenotype.labels.values("chart")))


def discard_unfinished_models(job: Job) -> list[str]:
    """Delete the trials and unready models of `job`, and return the report for a job that did not finish.

    Word vectors that it trained are kept for reuse.
    """
    job.trials.all().delete()
    job.trained_models.filter(ready=False).delete()
    return ["No model was changed."]
