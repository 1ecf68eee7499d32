"""The form handlers that record reviews and allow them to be used in training."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from annotations.blinding import READER_ROLES, get_unblinded_charts
from annotations.phenotypes.models import Phenotype
from chartreview.lib.exceptions import UserError
from chartreview.lib.web.forms import parse_whole_number
from chartreview.notes.models import Chart
from chartreview.studies.access import Actor
from chartreview.studies.decorators import require_study_role
from chartreview.studies.models import Role
from phenotyping.cohorts.actions.reviews import record_review, set_review_training, undo_review
from phenotyping.cohorts.models import Review
from phenotyping.cohorts.navigation import get_cohort_navigation


@require_study_role(*READER_ROLES)
@require_POST
def submit_review(request: HttpRequest, actor: Actor, cohort_id: int, chart_id: int) -> HttpResponse:
    """Record a decision and go to the next undecided chart. An undo, a withdrawal or an error stays on this one."""
    navigation = get_cohort_navigation(request, actor, cohort_id)
    chart = get_object_or_404(get_unblinded_charts(actor), pk=chart_id)
    phenotype = navigation.phenotype
    if phenotype is None:
        raise UserError("Choose which phenotype to confirm.")
    try:
        review = _apply_decision(request, actor, chart, phenotype)
    except UserError as error:
        messages.error(request, str(error))
        return redirect(navigation.get_chart_url(chart.pk))
    if review.restored_by and review.is_effective:
        messages.info(request, f"The earlier decision by {review.reviewer.username} stands again.")
    if review.restored_by or review.positive is None:
        return redirect(navigation.get_chart_url(chart.pk))
    if next_chart_id := navigation.visible_cohort.find_next_undecided_chart(phenotype, after=chart.pk):
        return redirect(f"{navigation.get_chart_url(next_chart_id)}&decided={review.pk}")
    messages.success(request, f"That was the last. A person has now decided {phenotype} for every chart here.")
    return redirect(f"{navigation.list_url}&decided={review.pk}")


@require_study_role(Role.ADMIN)
@require_POST
def toggle_review_training(request: HttpRequest, actor: Actor) -> HttpResponse:
    allowed = request.POST.get("allowed") == "yes"
    set_review_training(actor=actor, allowed=allowed)
    messages.success(request, f"Reviews {'are used in' if allowed else 'are left out of'} training from now on.")
    return redirect("cohorts", actor.study.pk)


def _apply_decision(request: HttpRequest, actor: Actor, chart: Chart, phenotype: Phenotype) -> Review:
    if review_id := parse_whole_number(request.POST.get("undo")):
        return undo_review(actor=actor, review=get_object_or_404(phenotype.reviews, chart=chart, pk=review_id))
    return record_review(
        actor=actor,
        chart=chart,
        phenotype=phenotype,
        decision=request.POST.get("decision", ""),
        last_note_id=parse_whole_number(request.POST.get("last_note_id")) or 0,
        definition_version=parse_whole_number(request.POST.get("definition_version")),
        seen_review_id=parse_whole_number(request.POST.get("seen_review_id")) or 0,
    )
