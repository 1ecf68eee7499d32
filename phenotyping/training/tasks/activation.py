"""Activating a model from a job, and deciding whether a newly trained model replaces the active one."""

from chartreview.jobs.progress import ProgressStage
from chartreview.jobs.runner import JobRun
from chartreview.lib.exceptions import UserError
from chartreview.lib.formatting import format_interval
from chartreview.studies.access import Actor
from phenotyping.classifiers.errors import convert_engine_errors
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_ready_models
from phenotyping.classifiers.samples import refresh_metrics
from phenotyping.scoring.tasks.predictions import score_unscored_charts
from phenotyping.training.actions import activate_model, prune_predictions
from phenotyping.training.models import TrainingConfiguration
from phenotyping.training.thresholds import apply_threshold_target


@convert_engine_errors()
def run_activation(run: JobRun) -> None:
    """Handle ACTIVATE_JOB. The previous model stays active until this one has scored every chart."""
    model = get_ready_models(run.job.study).get(pk=run.job.arguments["model"])
    score_unscored_charts(ProgressStage(run, f"Scoring every chart with {model}"), [model])
    with run.transaction():
        activate_model(actor=run.job.actor, model=model)
        prune_predictions(model.phenotype)
        run.finish([f"{model} became active."])


def activate_if_acceptable(*, actor: Actor, model: TrainedModel) -> str:
    """Apply the stored threshold target to `model`, and activate it unless that needs an admin's decision.

    Call it under the study's lock. The returned job report line is in the past tense, so it stays true.
    """
    active_model = get_ready_models(actor.study).filter(phenotype=model.phenotype, active=True).first()
    target_sentence = apply_stored_target(model)
    missed_target = bool(target_sentence) and not model.target_metric
    rejection_reason = _get_rejection_reason(model, active_model, missed_target=missed_target) if active_model else ""
    if rejection_reason:
        advice = "" if model.ranks_only else " An admin can activate it from its page."
        outcome = f"{model} was not activated, because {rejection_reason}.{advice}"
    elif model.ranks_only:
        activate_model(actor=actor, model=model)
        outcome = f"{model} became active, as an unvalidated model."
    else:
        activate_model(actor=actor, model=model)
        outcome = f"{model} became active{', as a provisional model' if model.is_provisional else ''}."
    auroc_sentence = f"AUROC {format_interval(model.auroc)} on held-out training charts." if model.has_metrics else ""
    return " ".join(filter(None, [outcome, auroc_sentence, target_sentence, model.duplicates_text]))


def apply_stored_target(model: TrainedModel) -> str:
    """Return a sentence with the result, or "" if the phenotype has no threshold target or `model` has no threshold."""
    if model.ranks_only or not model.capabilities.is_trainable:
        return ""
    configuration = TrainingConfiguration.objects.filter(phenotype=model.phenotype).first()
    if configuration is None or configuration.target_value is None:
        return ""
    try:
        apply_threshold_target(model, configuration.target_metric, configuration.target_value)
    except UserError as error:
        return f"Its threshold could not be set for {configuration.target_text}. {error}"
    return f"Its threshold was set for {configuration.target_text}."


def _get_rejection_reason(model: TrainedModel, active_model: TrainedModel, *, missed_target: bool) -> str:
    """Return "" if `model` may replace `active_model`. Metrics are comparable only within one meaning."""
    if model.definition.meaning > active_model.definition.meaning:
        return ""
    if model.definition.meaning < active_model.definition.meaning:
        return "the definition changed meaning while it was training"
    if active_model.ranks_only:
        return ""
    if model.ranks_only:
        return f"it had too few labels to be validated, so v{active_model.version} stays in use"
    if not active_model.is_trained_locally:
        refresh_metrics(active_model)
    if _is_worse_and_near_chance(model, active_model):
        return f"it was not clearly better than chance, and did not match v{active_model.version}"
    if missed_target and active_model.target_metric:
        return f"it missed the threshold target of v{active_model.version}"
    return ""


def _is_worse_and_near_chance(model: TrainedModel, active_model: TrainedModel) -> bool:
    """If exactly one AUROC is undefined, `model` has not been shown to match `active_model`, so it counts as worse."""
    if model.beats_chance and not model.may_be_chance:
        return False
    auroc = model.auroc["value"]
    active_auroc = active_model.auroc["value"]
    if auroc is None or active_auroc is None:
        return auroc != active_auroc
    return auroc < active_auroc
