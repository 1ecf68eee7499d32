"""A study's home page, which tells each role what to do next."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from annotations.adjudication.queries import get_available_disputes
from annotations.labels.queries import LabelCount, count_labels_by_phenotype, get_open_disputes
from annotations.phenotypes.models import Phenotype
from annotations.phenotypes.queries import list_phenotypes
from annotations.qualifying.queries import is_newly_admitted
from annotations.rating.claims import RATING_ROLES, get_latest_candidacy, get_rater, list_rounds_with_work
from annotations.rating.meaning_changes import find_unseen_meaning_changes
from annotations.round_management.progress import compute_round_progress
from chartreview.notes.queries import get_published_charts
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role, Study
from phenotyping.classifiers.models import TrainedModel
from phenotyping.classifiers.queries import build_flagged_condition, get_active_models
from phenotyping.corrections.queries import count_pending_corrections
from phenotyping.dashboard.onboarding import OnboardingStatus
from phenotyping.phrase_studies.actions import PHRASE_RATER_ROLES
from phenotyping.phrase_studies.queries import get_unfinished_phrase_studies
from phenotyping.training.queries import count_labels_since_training


@dataclass
class PhenotypeSummary:
    phenotype: Phenotype
    labels: LabelCount
    model: TrainedModel | None

    @cached_property
    def flagged_count(self) -> int:
        if self.model is None or self.model.ranks_only:
            return 0
        return self.model.predictions.filter(build_flagged_condition(self.model.threshold)).count()


@require_study_role(*Role)
def show_home(request: HttpRequest, actor: Actor) -> HttpResponse:
    study = actor.study
    phenotypes = list_phenotypes(study)
    label_counts = count_labels_by_phenotype(study)
    models = {model.phenotype_id: model for model in get_active_models(study)}
    context: dict[str, Any] = {
        "chart_count": get_published_charts(study).count(),
        "label_count": sum(label_counts[phenotype.pk].total for phenotype in phenotypes),
        "has_active_model": bool(models),
        "has_flagging_model": any(not model.ranks_only for model in models.values()),
        "summaries": [
            PhenotypeSummary(phenotype, label_counts[phenotype.pk], models.get(phenotype.pk))
            for phenotype in phenotypes
        ],
    }
    if actor.has_role(*RATING_ROLES):
        context |= _get_rater_context(actor, phenotypes)
    if actor.has_role(*PHRASE_RATER_ROLES):
        context["phrase_studies"] = get_unfinished_phrase_studies(actor)
    if actor.has_role(Role.SENIOR):
        context["disputed_chart_count"] = get_available_disputes(actor).values("chart").distinct().count()
    if actor.has_role(Role.ADMIN):
        context |= _get_admin_context(study)
    return render(request, "phenotyping/dashboard/home/page.html", context)


def _get_rater_context(actor: Actor, phenotypes: list[Phenotype]) -> dict[str, Any]:
    candidacy = get_latest_candidacy(actor)
    return {
        "rounds_with_work": list_rounds_with_work(actor),
        "redefined_phenotypes": find_unseen_meaning_changes(get_rater(actor), phenotypes),
        "candidacy": candidacy,
        "is_newly_admitted": candidacy is not None and is_newly_admitted(candidacy),
    }


def _get_admin_context(study: Study) -> dict[str, Any]:
    return {
        "onboarding": OnboardingStatus(study),
        "open_rounds": [compute_round_progress(round) for round in study.rounds.filter(open=True).order_by("-pk")],
        "open_dispute_count": get_open_disputes(study).count(),
        "has_senior": study.members.filter(senior=True).exists(),
        "new_label_count": sum(count_labels_since_training(study).values()),
        "new_correction_count": sum(count_pending_corrections(study).values()),
    }
