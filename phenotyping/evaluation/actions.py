"""Evaluating on the test set, setting a threshold target, referring labels and requesting global explanations."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

from django.db import transaction

from annotations.blinding import READER_ROLES
from annotations.labels.actions import create_disputes
from annotations.phenotypes.queries import check_not_retired
from chartreview.jobs.models import Job
from chartreview.jobs.queue import enqueue_job
from chartreview.lib.db.bulk import insert_rows
from chartreview.lib.exceptions import ConflictError, UserError
from chartreview.notes.models import Patient, Split
from chartreview.studies.access import Actor
from chartreview.studies.actions import lock_study
from chartreview.studies.audit.recorder import record_event
from chartreview.studies.models import Role
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.jobs import SCORING_LANE
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_ready_models, get_unscored_charts
from phenotyping.classifiers.samples import find_leaked_test_charts, get_test_labels, list_scored_labels
from phenotyping.engine.api import Classifier
from phenotyping.evaluation.jobs import EVALUATE_JOB, GLOBAL_EXPLANATION_JOB
from phenotyping.evaluation.models import EvaluatedChart, TestSetEvaluation
from phenotyping.evaluation.queries import list_suspected_label_errors
from phenotyping.statistics.metrics import estimate_metrics
from phenotyping.statistics.sample import SampleRow, ScoredSample
from phenotyping.training.configuration import store_threshold_target
from phenotyping.training.thresholds import apply_threshold_target, save_threshold


@transaction.atomic
def request_evaluations(*, actor: Actor, models: Sequence[TrainedModel]) -> Job | None:
    """Evaluate `models` at once and return None, or return a job if they must score labelled charts first."""
    actor.require_role(Role.ADMIN)
    labelled_phenotype_ids = set(get_test_labels(actor.study).values_list("phenotype", flat=True).distinct())
    models = [model for model in models if model.phenotype_id in labelled_phenotype_ids]
    if any(get_unscored_charts(actor.study, model, only_labelled=True).exists() for model in models):
        arguments = {"models": [model.pk for model in models]}
        return enqueue_job(actor=actor, kind=EVALUATE_JOB, lane=SCORING_LANE, arguments=arguments)
    evaluate_models(actor=actor, models=models)
    return None


def evaluate_models(*, actor: Actor, models: Sequence[TrainedModel]) -> list[TestSetEvaluation]:
    """Evaluate each of `models` that has test labels. Raise UserError if none has."""
    outcomes = [evaluate_on_test_set(actor=actor, model=model) for model in models]
    evaluations = [evaluation for evaluation in outcomes if evaluation is not None]
    if evaluations:
        return evaluations
    if any(find_leaked_test_charts(model) for model in models):
        raise UserError(
            "The labelled test charts duplicate charts that the model was trained on, so no evaluation was counted. "
            "Train again, which leaves those training charts out."
        )
    raise UserError("There is no labelled test chart to evaluate on, so no evaluation was counted.")


@transaction.atomic
def evaluate_on_test_set(*, actor: Actor, model: TrainedModel) -> TestSetEvaluation | None:
    """Record an evaluation of `model`. If it has no scored test label, record nothing and return None."""
    _lock_model(actor, model)
    if model.ranks_only:
        raise UserError(f"{model} had too few labels to be validated, so it has no threshold to evaluate.")
    rows = list_scored_labels(model, Split.TEST, find_leaked_test_charts(model))
    if not rows:
        return None
    evaluation = _create_evaluation(actor, model, rows)
    # A later import must not move an evaluated patient into the training set.
    test_patients = get_test_labels(actor.study).filter(phenotype=model.phenotype).values("chart__patient")
    Patient.objects.filter(pk__in=test_patients, split_is_final=False).update(split_is_final=True)
    if model.needs_validation and ScoredSample.from_rows(rows).has_enough_cases:
        model.validated = True
        model.save(update_fields=["validated"])
    record_event(actor, "model.tested", phenotype=model.phenotype.name, version=model.version)
    return evaluation


def store_metrics_on_commit(evaluation_id: int) -> None:
    """Store the evaluation's metrics after the transaction, so that the bootstrap does not hold the study's lock."""
    transaction.on_commit(partial(_store_metrics, evaluation_id))


@transaction.atomic
def set_threshold_target(*, actor: Actor, model: TrainedModel, metric: str, target: float) -> None:
    """Set the threshold at which `metric` reaches `target`. If `model` is active, later retrains use the target."""
    _lock_model(actor, model)
    apply_threshold_target(model, metric, target)
    if model.active:
        store_threshold_target(model)
    detail: dict[str, Any] = {metric: target, "threshold": round(model.threshold, 4)}
    record_event(actor, "model.threshold_set", phenotype=model.phenotype.name, version=model.version, **detail)


@transaction.atomic
@convert_engine_errors()
def clear_threshold_target(*, actor: Actor, model: TrainedModel) -> None:
    """Restore the threshold that `model` was fitted with. If it is active, later retrains use no target either."""
    _lock_model(actor, model)
    if model.target_metric:
        classifier = Classifier.from_bytes(bytes(model.artifact.weights))
        save_threshold(model, classifier.calibration.threshold)
    if model.active:
        store_threshold_target(model)
    record_event(actor, "model.target_cleared", phenotype=model.phenotype.name, version=model.version)


@transaction.atomic
def refer_suspected_label_errors(*, actor: Actor, model: TrainedModel, labels: Collection[int]) -> int:
    """Open a dispute for each suspected label error whose id is in `labels`, and return their number."""
    actor.require_role(Role.ADMIN)
    lock_study(actor.study)
    referred_labels = [label for label, _ in list_suspected_label_errors(actor, model) if label.pk in labels]
    for answer in {label.answer for label in referred_labels}:
        chart_ids = [label.chart_id for label in referred_labels if label.answer == answer]
        create_disputes(model.phenotype, chart_ids, f"Labelled {answer}, and sent for a second look")
    referred_chart_ids = [label.chart_id for label in referred_labels]
    record_event(actor, "labels.referred", charts=referred_chart_ids, phenotype=model.phenotype.name)
    return len(referred_labels)


def request_global_explanations(*, actor: Actor, models: Sequence[TrainedModel], phrase_study_name: str = "") -> Job:
    """Queue a job that explains `models`. With a `phrase_study_name`, the job also creates that phrase study."""
    required_roles = (Role.ADMIN,) if phrase_study_name else READER_ROLES
    actor.require_role(*required_roles)
    if not all(model.capabilities.has_attributions for model in models):
        raise UserError("A rule learns nothing from the notes.")
    arguments = {"models": [model.pk for model in models], "phrase_study": phrase_study_name}
    return enqueue_job(actor=actor, kind=GLOBAL_EXPLANATION_JOB, lane="explain", arguments=arguments)


def _lock_model(actor: Actor, model: TrainedModel) -> None:
    """Require an admin, take the study's lock and reload `model`, to see changes committed since it was loaded.

    Raise UserError if `model` has been deleted or its phenotype is retired.
    """
    actor.require_role(Role.ADMIN)
    lock_study(actor.study)
    try:
        model.refresh_from_db(from_queryset=get_ready_models(actor.study))
    except TrainedModel.DoesNotExist as error:
        raise ConflictError(f"{model} has been deleted.") from error
    check_not_retired(model.phenotype)


def _create_evaluation(actor: Actor, model: TrainedModel, rows: list[SampleRow]) -> TestSetEvaluation:
    assert model.version is not None  # Every ready model has a version.
    evaluation = model.evaluations.create(
        phenotype=model.phenotype,
        model_version=model.version,
        model_title=model.title,
        definition=model.phenotype.current_definition,
        user=actor.user,
        threshold=model.threshold,
        chart_count=len(rows),
    )
    insert_rows(
        EvaluatedChart,
        ["evaluation_id", "chart_id", "positive", "probability", "weight"],
        ((evaluation.pk, row.chart_id, row.label, row.probability, row.weight) for row in rows),
    )
    store_metrics_on_commit(evaluation.pk)
    return evaluation


def _store_metrics(evaluation_id: int) -> None:
    # No page shows the metrics of a deleted model.
    evaluations = TestSetEvaluation.objects.filter(pk=evaluation_id, model__isnull=False)
    evaluation = evaluations.first()
    if evaluation is None or evaluation.threshold is None:
        return
    sample = evaluation.load_sample()
    evaluations.update(metrics=estimate_metrics(sample, evaluation.threshold), metrics_chart_count=len(sample))
