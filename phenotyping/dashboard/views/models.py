"""The Models page, which lists each phenotype's active model and starts training."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from annotations.labels.queries import LabelCount, count_labels_by_phenotype
from annotations.phenotypes.models import Phenotype
from chartreview.jobs.views import get_job_cards_context
from chartreview.lib.web.forms import catch_user_errors, get_form_kwargs
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role, Study
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import get_active_models, get_ready_models
from phenotyping.classifiers.samples import refresh_metrics
from phenotyping.corrections.queries import count_pending_corrections
from phenotyping.sharing.jobs import IMPORT_MODEL_JOB, RECALIBRATE_JOB
from phenotyping.training.actions import request_retraining
from phenotyping.training.configuration import get_configurations, resolve_plan
from phenotyping.training.forms import TrainingForm
from phenotyping.training.jobs import ACTIVATE_JOB, TRAIN_JOB
from phenotyping.training.models import TrainingConfiguration
from phenotyping.training.queries import count_labels_since_training, is_displacing_validated_model
from phenotyping.training.recipes import Recipe

MODEL_JOB_KINDS = [kind.name for kind in (TRAIN_JOB, ACTIVATE_JOB, IMPORT_MODEL_JOB, RECALIBRATE_JOB)]


@dataclass
class ModelListRow:
    phenotype: Phenotype
    configuration: TrainingConfiguration
    labels: LabelCount
    new_label_count: int
    new_correction_count: int
    activated_models: list[TrainedModel]
    """The versions that have ever been active, the most recently activated first."""
    latest_unactivated_model: TrainedModel | None

    @property
    def active_model(self) -> TrainedModel | None:
        return next((model for model in self.activated_models if model.active), None)

    @property
    def previous_model(self) -> TrainedModel | None:
        """The version to revert to."""
        inactive_models = (model for model in self.activated_models if not model.active)
        return next((model for model in inactive_models if not is_displacing_validated_model(model)), None)

    @property
    def candidate_model(self) -> TrainedModel | None:
        """The model that a training left for an admin to activate, unless a newer one has been active."""
        candidate = self.latest_unactivated_model
        if candidate and any(model.created_at > candidate.created_at for model in self.activated_models):
            return None
        return candidate

    @cached_property
    def next_recipe(self) -> Recipe:
        return resolve_plan(self.configuration, {}).recipe


@require_study_role(Role.ADMIN)
def list_models(request: HttpRequest, actor: Actor) -> HttpResponse:
    form = TrainingForm(actor.study, **get_form_kwargs(request))
    if form.is_valid():
        with catch_user_errors(form):
            request_retraining(actor=actor, **form.get_action_arguments())
            return redirect("models", actor.study.pk)
    rows = _build_rows(actor.study)
    context = {
        "form": form,
        "rows": rows,
        "needs_metrics_refresh": any(row.active_model and not row.active_model.is_trained_locally for row in rows),
        **get_job_cards_context(actor.study.jobs.filter(kind__in=MODEL_JOB_KINDS)),
    }
    return render(request, "phenotyping/dashboard/models/page.html", context)


@require_study_role(Role.ADMIN)
@require_POST
def refresh_model_metrics(request: HttpRequest, actor: Actor) -> HttpResponse:
    """Recompute the metrics of active rules and imported models on the current labels, and return the page's table.

    The Models page posts here once it has loaded, so that its GET neither runs a bootstrap nor writes.
    """
    for model in get_active_models(actor.study):
        if not model.is_trained_locally:
            refresh_metrics(model)
    return render(request, "phenotyping/dashboard/models/table.html", {"rows": _build_rows(actor.study)})


def _build_rows(study: Study) -> list[ModelListRow]:
    label_counts = count_labels_by_phenotype(study)
    new_label_counts = count_labels_since_training(study)
    new_correction_counts = count_pending_corrections(study)
    activated_models = defaultdict(list)
    for model in get_ready_models(study).exclude(activated_at=None).order_by("-activated_at"):
        activated_models[model.phenotype_id].append(model)
    unactivated_models = get_ready_models(study).filter(job__kind=TRAIN_JOB.name, activated_at=None)
    latest_unactivated_models = {model.phenotype_id: model for model in unactivated_models.order_by("version")}
    return [
        ModelListRow(
            phenotype=phenotype,
            configuration=configuration,
            labels=label_counts[phenotype.pk],
            new_label_count=new_label_counts.get(phenotype.pk, 0),
            new_correction_count=new_correction_counts.get(phenotype.pk, 0),
            activated_models=activated_models[phenotype.pk],
            latest_unactivated_model=latest_unactivated_models.get(phenotype.pk),
        )
        for phenotype, configuration in get_configurations(study.phenotypes.all()).items()
    ]
